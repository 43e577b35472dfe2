import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { matchesGlob } from '../../core/selector.js';
import { globsFor } from '../../nvsentinel/import/namespaces.js';
import { convertTemplate } from '../../nvsentinel/import/resources.js';

const TARGET = {
  apiGroup: 'example.com',
  version: 'v1',
  kind: 'Fix',
  action: 'RESTART_VM',
  impactedEntityScope: 'GPU_UUID',
};

const textOf = (spec: string) => `apiVersion: example.com/v1\nkind: Fix\nspec:\n  ${spec}`;
const convert = (spec: string, action = TARGET.action) => convertTemplate(textOf(spec), { ...TARGET, action });

describe('Go templates', () => {
  it.each([
    ['a: {{ .NodeName }}-{{$.HealthEvent.CheckName}}', { a: '{{ node }}-{{ checkName }}' }],
    ['a: {{ .RecommendedAction }}', { a: 'RESTART_VM' }],
    ['a: {{ printf "%q" .HealthEvent.Message }}', { a: '{{ message }}' }],
    ['a: {{ .RecommendedActionName | quote }} {{/* why */}}', { a: 'RESTART_VM' }],
    ['a: 1\n  {{- if and (ne .Kind "x") (not (eq .RecommendedAction 2 24)) }}\n  b: 2\n  {{- end }}', { a: 1, b: 2 }],
    ['a: 1\n  {{- if .TraceID }}\n  trace: {{ .TraceID }}\n  {{- end }}', { a: 1 }],
    ['a: [{{ .ImpactedEntityScopeValue }}]', { a: '{{ gpuUuids }}' }],
    ['a: "{{ "{{" }} node }}"', { a: '\\{{ node }}' }],
  ])('%j becomes one of ours', (spec, expected) => {
    expect(convert(spec)).toEqual({ template: { apiVersion: 'example.com/v1', kind: 'Fix', spec: expected } });
  });

  it('take the branch of each action', () => {
    const spec =
      'a: {{ if eq .RecommendedAction 15 }}boot{{ else if eq .RecommendedAction 27 }}{{ .RecommendedActionName }}{{ else }}ask{{ end }}';
    expect(['RESTART_VM', 'rma', 'REPLACE_VM'].map((action) => convert(spec, action).template.spec)).toEqual([
      { a: 'boot' },
      { a: 'rma' },
      { a: 'ask' },
    ]);
  });

  it.each([
    'a: {{ if eq .NodeName "n1" }}x{{ end }}',
    'a: {{ or .HealthEvent.Message "none" }}',
    'a: {{ .HealthEvent.ComponentClass }}',
    'a: {{ .HealthEvent.IsFatal }}',
    'a: {{ index .HealthEvent.Metadata "serial" }}',
    'a: [{{ range .HealthEvent.EntitiesImpacted }}{{ .EntityValue }},{{ end }}]',
    'a: {{ .ImpactedEntityScopeValue }}',
    'a: |\n    {"text": {{ printf "%q" .HealthEvent.Message }}}',
    '{{ .NodeName }}: 1',
  ])('%j says more than ours can, and is kept as it is', (spec) => {
    expect(convert(spec)).toEqual({
      template: { apiVersion: 'example.com/v1', kind: 'Fix' },
      goTemplate: { text: textOf(spec), inputs: {} },
    });
  });

  it.each([
    ['a: {{ lower .Kind }}', 'no function lower'],
    ['a: {{ if eq .RecommendedAction "RESTART_VM" }}x{{ end }}', 'fails in NVSentinel too'],
    ['a: [{{ .Kind }}', 'its output:'],
    ['a: 1\nmetadata: { name: "{{ .NodeName }}" }', 'may depend on that name'],
  ])('%j is refused', (spec, why) => {
    expect(() => convert(spec)).toThrow(why);
  });
});

describe('the expression for system namespaces', () => {
  it('becomes globs that match the same names, or nothing', () => {
    const pattern = fc.array(fc.constantFrom(...'a b - | ( ) ^ $ . .* .+ ? * [ab]'.split(' ')), {
      minLength: 1,
      maxLength: 7,
    });
    const names = ['a', 'b', 'ab', 'ba', 'a-b', 'aab', 'bab', 'abab', 'c'];
    let converted = 0;
    const property = fc.property(pattern, (pieces) => {
      const globs = globsFor(pieces.join(''));
      if (!globs) return;
      converted++;
      const expression = new RegExp(pieces.join(''));
      expect(names.filter((name) => globs.some((glob) => matchesGlob(glob, name)))).toEqual(
        names.filter((name) => expression.test(name)),
      );
    });
    fc.assert(property, { seed: 6, numRuns: 3000 });
    expect(converted).toBeGreaterThan(500);
  });

  it('is given up on when it would take too many', () => {
    expect(globsFor('(a|b)'.repeat(40))).toBeUndefined();
  });
});
