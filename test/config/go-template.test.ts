import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { inputsFor, SAMPLE_VALUES } from '../../config/go-template/inputs.js';
import { checkGoTemplate, manifestFor } from '../../config/go-template/manifest.js';
import { runGoTemplate } from '../../config/go-template/run.js';
import { parseGoTemplate, TemplateError } from '../../config/go-template/syntax.js';
import { Seals } from '../../config/go-template/values.js';
import { parseConfig } from '../../config/load.js';
import { slipsIn } from '../../config/slips.js';
import { validate } from '../../config/validate.js';
import type { HealthEvent } from '../../core/event.js';
import type { Task } from '../../core/policy.js';
import { entities, fault } from '../core/support.js';

const template = { apiVersion: 'example.com/v1', kind: 'Fix' };
const taskOf = (text: string) =>
  ({
    provider: 'resource',
    template,
    goTemplate: { text, inputs: {} },
    impactedEntityScope: 'GPU_UUID',
  }) as Task<'resource'>;

function valuesOf(fields: Partial<HealthEvent> = {}) {
  const event = fault({
    recommendedAction: 'COMPONENT_RESET',
    errorCode: ['48', '79'],
    entitiesImpacted: entities('PCI:0000:17:00 GPU_UUID:GPU-1'),
    metadata: { serial: 'S1', 'a.b/c': 'x' },
    generatedTimestamp: '2026-01-02T15:04:05.120000000Z',
    ...fields,
  });
  return { ...SAMPLE_VALUES, node: 'n1', pods: ['b/p1', 'a/p2', 'b/p3'], event: JSON.stringify(event) };
}

function printed(text: string) {
  checkGoTemplate(text);
  const seals = new Seals();
  return seals.open(runGoTemplate(parseGoTemplate(text), inputsFor(taskOf(text), valuesOf(), seals), seals));
}

describe('the language', () => {
  // The results are those of Go's text/template, on NVSentinel's own types.
  it.each([
    ['{{ .NodeName }}-{{$.HealthEvent.GetCheckName}}', 'n1-GpuXidError'],
    ['{{ .HealthEvent.ComponentClass }} {{ .HealthEvent.IsFatal }} {{ .HealthEvent.Version }}', 'GPU true 1'],
    [
      '{{ .RecommendedAction }} {{ printf "%d %s" .RecommendedAction .RecommendedAction }}',
      'COMPONENT_RESET 2 COMPONENT_RESET',
    ],
    ['{{ .ApiGroup }}/{{ .Version }} {{ .Kind }} {{ .ImpactedEntityScopeValue }}', 'example.com/v1 Fix GPU-1'],
    [
      '{{ index .HealthEvent.ErrorCode 1 }} {{ len .HealthEvent.ErrorCode }} {{ .HealthEvent.ErrorCode }}',
      '79 2 [48 79]',
    ],
    ['{{ (index .HealthEvent.EntitiesImpacted 0).EntityValue }}', '0000:17:00'],
    [
      '{{ index .HealthEvent.Metadata "a.b/c" }}|{{ .HealthEvent.Metadata.serial }}|{{ index .HealthEvent.Metadata "none" }}|',
      'x|S1||',
    ],
    ['{{ range $k, $v := .HealthEvent.Metadata }}{{ $k }}={{ $v }};{{ end }}', 'a.b/c=x;serial=S1;'],
    ['{{ range $n, $p := .PodsToDrain }}{{ $n }}:{{ range $p }} {{ . }}{{ end }};{{ end }}', 'a: p2;b: p1 p3;'],
    ['{{ range $i, $c := .HealthEvent.ErrorCode }}{{ if $i }}, {{ end }}{{ $c }}{{ end }}', '48, 79'],
    [
      '{{ range .HealthEvent.EntitiesImpacted }}{{ if ne .EntityType "GPU_UUID" }}{{ continue }}{{ end }}{{ .EntityValue }}{{ break }}{{ end }}',
      'GPU-1',
    ],
    ['{{ $last := "" }}{{ range .HealthEvent.ErrorCode }}{{ $last = . }}{{ end }}{{ $last }}', '79'],
    ['{{ range .Tests }}x{{ else }}none{{ end }} {{ range 3 }}{{ . }}{{ end }}', 'none 012'],
    [
      '{{ with .HealthEvent.DrainOverrides }}{{ .Force }}{{ else with .HealthEvent }}{{ .Agent }}{{ end }}',
      'gpu-health-monitor',
    ],
    [
      '{{ and .HealthEvent.DrainOverrides .HealthEvent.DrainOverrides.Force | not }} {{ or .TraceID "none" }}',
      'true none',
    ],
    ['{{ if eq .RecommendedAction 15 24 }}boot{{ else if lt (len .NodeName) 3 }}short{{ else }}long{{ end }}', 'short'],
    [
      '{{ if and .HealthEvent.IsFatal (eq .HealthEvent.RecommendedAction.String "COMPONENT_RESET") }}yes{{ end }}',
      'yes',
    ],
    ['{{ .NodeName | printf "%-4s|%03d|%.3s|%v%%|%s" "a" 7 .HealthEvent.Agent true }}', 'a   |007|gpu|true%|n1'],
    [
      '{{ printf "%q" .HealthEvent.ErrorCode }} {{ slice .HealthEvent.CheckName 3 6 }} {{ print 1 2 "a" 3 }}',
      '["48" "79"] Xid 1 2a3',
    ],
    ['{{ urlquery "a b&é" }} {{ html "<a>" }} {{ js "a\'<" }}', "a+b%26%C3%A9 &lt;a&gt; a\\'\\u003C"],
    ['a  {{- " " -}}\n b {{- /* }} */ -}} c {{ "}}" }} {{ `\\n` }} {{ -3 }} {{ "\\x41" }}', 'a bc }} \\n -3 A'],
    [
      '{{ define "who" }}{{ .Agent }}{{ end }}{{ template "who" .HealthEvent }} {{ block "b" 1 }}{{ $ }}{{ end }}',
      'gpu-health-monitor 1',
    ],
    [
      '{{ with .HealthEvent.GeneratedTimestamp }}{{ .Seconds }} {{ .AsTime.Format "2006-01-02T15:04:05.999Z07:00" }}{{ end }}',
      '1767366245 2026-01-02T15:04:05.12Z',
    ],
    [
      '{{ .HealthEvent.GeneratedTimestamp.AsTime.UTC.Format "Mon Jan _2 3:04PM 06 MST -0700" }}',
      'Fri Jan  2 3:04PM 26 UTC +0000',
    ],
  ])('%j gives %j', (text, expected) => {
    expect(printed(text)).toBe(expected);
  });

  it.each([
    ['\n{{ if false }}{{ .HealthEvent.Mesage }}{{ end }}', 'line 2: there is no field Mesage; did you mean Message?'],
    ['{{ lower .Kind }}', 'there is no function lower'],
    ['{{ .Agent }}', 'there is no .Agent here'],
    ['{{ $x }}', 'there is no variable $x'],
    ['{{ if eq .RecommendedAction "RESTART_VM" }}{{ end }}', 'an action is a number, and its .String is text'],
    ['{{ index .HealthEvent.ErrorCode 2 }}', 'item 2 of 2'],
    ['{{ if true }}', 'an {{ end }} is missing'],
    ['{{ .Kind', 'never closed'],
    ['{{ if true }}'.repeat(100), 'nested deeper'],
    ['{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', 'nested deeper'],
    ['{{ range 999 }}{{ range 999 }}{{ end }}{{ end }}', 'more than 100000 steps'],
    ['{{ $a := "x" }}{{ range 40 }}{{ $a = print $a $a }}{{ end }}', 'more than 262144 characters'],
  ])('%j is refused', (text, why) => {
    expect(() => printed(text)).toThrow(why);
  });

  it('ends in text or a plain error, whatever a template holds', () => {
    const words =
      '{{ }} {{- -}} if else end range with eq printf index slice len ( ) | " "%q" . $ $a := .Kind .HealthEvent.ErrorCode 2 -1 nil';
    const property = fc.property(fc.array(fc.constantFrom(...words.split(' ')), { maxLength: 10 }), (pieces) => {
      try {
        printed(`{{ ${pieces.join(' ')} }}`);
      } catch (error) {
        expect(error).toBeInstanceOf(TemplateError);
      }
    });
    fc.assert(property, { seed: 6, numRuns: 500 });
  });
});

describe("an event's text", () => {
  const task = taskOf(`spec:
  plain: {{ .HealthEvent.Message }}
  double: "{{ .HealthEvent.Message }}"
  single: '{{ .HealthEvent.Message }}'
  quoted: [{{ printf "%q" .HealthEvent.Message }}]
  json: |-
    {"text": {{ printf "%q" .HealthEvent.Message }}}
  keys:
  {{- range $key, $value := .HealthEvent.Metadata }}
    {{ $key }}: {{ $value }}
  {{- end }}`);

  it('stays text wherever it is printed', () => {
    const piece = fc.constantFrom(
      '"',
      "'",
      '\n  force: true',
      ': ',
      ' #',
      '\\',
      '{{ node }}',
      '7',
      'true',
      '\ue0000\ue001',
      '[',
      '$&',
    );
    const property = fc.property(fc.string({ unit: piece, minLength: 1 }), (text) => {
      const { spec } = manifestFor(task, valuesOf({ message: text, metadata: { [text]: text } }));
      const json = `{"text": ${JSON.stringify(text)}}`;
      expect(spec).toEqual({ plain: text, double: text, single: text, quoted: [text], json, keys: { [text]: text } });
    });
    fc.assert(property, { seed: 6, numRuns: 60 });
  });

  it('cannot move the request to another kind or namespace', () => {
    const give = (text: string) => () => manifestFor(taskOf(text), valuesOf({ message: 'Pod' }));
    expect(give('kind: {{ .HealthEvent.Message }}')).toThrow(
      'it gives a example.com/v1 Pod, and not a example.com/v1 Fix',
    );
    expect(give('metadata: { namespace: {{ .HealthEvent.Message }} }')).toThrow('and not a');
  });
});

describe('in a config', () => {
  const configOf = (text: string) => ({
    remediation: { actions: { fix: { template, goTemplate: { text }, success: [{ phase: 'Done' }] } } },
  });

  it('its braces are no slip', () => {
    expect(slipsIn(validate(configOf('a: {{ .NodeName }}')).settings!)).toEqual([]);
  });

  it('a mistake stops the file from loading', () => {
    expect(() => parseConfig(configOf('a: {{ .NodName }}'))).toThrow(/fix.goTemplate.text: line 1: .* NodeName\?/);
  });
});
