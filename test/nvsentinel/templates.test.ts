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

function specOf(spec: string, action = TARGET.action) {
  return convertTemplate(`apiVersion: example.com/v1\nkind: Fix\nspec:\n  ${spec}`, { ...TARGET, action }).spec;
}

describe('Go templates', () => {
  it.each([
    ['a: {{ .NodeName }}-{{$.HealthEvent.CheckName}}', { a: '{{ node }}-{{ checkName }}' }],
    ['a: {{ .RecommendedAction }}', { a: 15 }],
    ['a: {{ printf "%q" .HealthEvent.Message }}', { a: '{{ message }}' }],
    ['a: {{ .RecommendedActionName | quote }} {{/* why */}}', { a: 'RESTART_VM' }],
    ['a: 1\n  {{- if and (ne .Kind "x") (not (eq .RecommendedAction 2 24)) }}\n  b: 2\n  {{- end }}', { a: 1, b: 2 }],
    ['a:   x  {{- " " -}}\n  y', { a: 'x y' }],
    ['a: 1\n  {{- if .TraceID }}\n  trace: {{ .TraceID }}\n  {{- end }}', { a: 1 }],
    ['a:\n  {{- range .HealthEvent.ErrorCode }}\n  - "{{ . }}"\n  {{- end }}', { a: '{{ errorCodes }}' }],
    ['a: [{{ .ImpactedEntityScopeValue }}]', { a: '{{ gpuUuids }}' }],
    ['a: "{{ "{{" }} node }}"', { a: '\\{{ node }}' }],
  ])('%j is carried over', (spec, expected) => {
    expect(specOf(spec)).toEqual(expected);
  });

  it('take the branch of each action', () => {
    const spec =
      'a: {{ if eq .RecommendedAction 15 }}boot{{ else if eq .RecommendedAction 27 }}{{ .RecommendedActionName }}{{ else }}ask{{ end }}';
    expect(['RESTART_VM', 'rma', 'REPLACE_VM'].map((action) => specOf(spec, action))).toEqual([
      { a: 'boot' },
      { a: 'rma' },
      { a: 'ask' },
    ]);
  });

  it.each([
    ['a: {{ if eq .NodeName "n1" }}x{{ end }}', 'a condition on the node or the event'],
    ['a: {{ .HealthEvent.Metadata }}', 'nothing for .HealthEvent.Metadata'],
    ['a: {{ .ImpactedEntityScopeValue }}', 'room for one device'],
    ['a: {{ lower .Kind }}', 'the function lower'],
    ['{{ .NodeName }}: 1', 'a variable in a key'],
    ['a: {{ if true }}', 'an {{ end }} is missing'],
    ['a: {{ .Kind', 'never closed'],
    ['a: 1\nmetadata: { name: "{{ .NodeName }}" }', 'may depend on that name'],
  ])('%j is refused', (spec, why) => {
    expect(() => specOf(spec)).toThrow(why);
  });

  it('are refused when nested too deeply', () => {
    expect(() => specOf('{{ if true }}'.repeat(100))).toThrow('nested deeper');
  });

  it('end in a resource or a plain error, whatever they hold', () => {
    const piece = fc.constantFrom(
      ...'{{ }} {{- -}} if else end range eq printf ( ) | " . .Kind .NodeName .HealthEvent.ErrorCode 2 a:'.split(' '),
    );
    const property = fc.property(fc.array(piece, { maxLength: 14 }), (pieces) => {
      try {
        specOf(`a: {{ ${pieces.join(' ')} }}`);
      } catch (error) {
        expect(error).not.toBeInstanceOf(TypeError);
        expect(error).not.toBeInstanceOf(RangeError);
      }
    });
    fc.assert(property, { seed: 6, numRuns: 500 });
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
