import { describe, expect, test } from 'vitest';
import { raise } from '../../../core/faults/own-faults.js';
import { fillTemplate } from '../../../core/template.js';
import { entities, gpuNode, policyOf } from '../support.js';
import { MINUTE, Story } from './story.js';

const reset = (named: string, checkName = 'GpuXidError') =>
  ({ recommendedAction: 'COMPONENT_RESET', checkName, entitiesImpacted: entities(named) }) as const;
const resource = (spec: object, more = {}) => ({
  template: { apiVersion: 'example.com/v1', kind: 'Mend', spec },
  success: [{ phase: 'Done' }],
  ...more,
});
const storyOf = (ladder: string[], mend: object = resource({}), more = {}) =>
  new Story(policyOf({ remediation: { actions: { mend }, ladders: { COMPONENT_RESET: ladder } }, ...more }));

describe('a fault that names no GPU', () => {
  test.for<[string, object]>([
    ['a reset of its own kind', resource({ gpus: '{{ gpuUuids }}' }, { effect: 'gpu-reset' })],
    [
      'a GPUReset with no effect given',
      { ...resource({}), template: { apiVersion: 'a/v1', kind: 'GPUReset', spec: { uuids: '{{ gpuUuids }}' } } },
    ],
    ['any action with a scope', resource({}, { impactedEntityScope: 'GPU_UUID' })],
    ['a webhook that resets', { provider: 'webhook', url: 'http://127.0.0.1:1', secretEnv: 'S', effect: 'gpu-reset' }],
  ])('skips %s', ([, mend]) => {
    expect(storyOf(['mend', 'reboot'], mend).fault(reset('GPU:0')).next()).toMatchObject({
      plan: { action: 'reboot' },
    });
    expect(storyOf(['mend', 'reboot'], mend).fault(reset('GPU_UUID:GPU-0')).next()).toMatchObject({
      plan: { action: 'mend' },
    });
  });

  test('needs a person if that was its whole ladder', () => {
    expect(storyOf(['gpu-reset', 'gpu-reset']).fault(reset('PCI:0000:17:00')).says()).toMatch(
      /^needs-attention: a person: gpu-reset needs a GPU_UUID, which GpuXidError.* does not name$/,
    );
  });

  test('earns no replacement by that', () => {
    expect(storyOf(['gpu-reset', 'replace']).fault(reset('PCI:0000:17:00')).says()).toMatch(
      /nothing proves the machine/,
    );
  });

  test("does not widen another fault's reset", () => {
    const { request } = storyOf(['gpu-reset'])
      .fault(reset('PCI:0000:17:00'))
      .fault(reset('GPU_UUID:GPU-1', 'Other'))
      .intend();
    expect(request.values.gpuUuids).toEqual(['GPU-1']);
  });

  test('gets a reset that names its PCI address, or is written for all GPUs', () => {
    for (const spec of [{ buses: '{{ pciBusIds }}' }, {}]) {
      const story = storyOf(['mend'], resource(spec, { effect: 'gpu-reset' })).fault(reset('PCI:0000:17:00'));
      expect(story.next()).toMatchObject({ plan: { action: 'mend' }, scope: { gpus: [] } });
    }
  });

  test('gets a reset of all GPUs if a person asks for one', () => {
    const story = storyOf(['gpu-reset']);
    story.change((ledger) => raise(ledger, 'RepairRequested', 'gpu-reset', 'by hand', story.now));
    expect(story.next()).toMatchObject({ plan: { action: 'gpu-reset' }, scope: { gpus: [] } });
  });
});

test('a Go template has room for one device, so each gets a request and a ladder of its own', () => {
  const goTemplate = { text: 'spec: { gpu: {{ .ImpactedEntityScopeValue }} }' };
  const story = storyOf(['mend'], resource({}, { goTemplate, effect: 'gpu-reset' }));
  story.fault(reset('GPU_UUID:GPU-0')).fault(reset('GPU_UUID:GPU-1')).carryOut();
  story
    .wait(31 * MINUTE)
    .carryOut()
    .wait(31 * MINUTE);
  expect(story.ledger.orders.map(({ values }) => values.gpuUuids).sort()).toEqual([['GPU-0'], ['GPU-1']]);
  expect(story.says()).toMatch(/every repair for .* has been tried/);
});

describe("a template's labels and metadata", () => {
  const spec = {
    rack: '{{ labels.example.com/rack }}',
    note: 'serial {{ metadata.serial }}{{ metadata.absent }}{{ labels.constructor }}',
  };

  test('are filled in as text, and are empty if missing', () => {
    const story = storyOf(['mend'], resource(spec));
    story.node = gpuNode({ labels: { 'example.com/rack': 'r7', other: 'x' } });
    const { values } = story
      .fault({ ...reset(''), metadata: { serial: '{{ node }}"\n', other: 'x' } })
      .intend().request;
    expect(fillTemplate(spec, values)).toEqual({ rack: 'r7', note: 'serial {{ node }}"\n' });
    expect(JSON.stringify(values)).not.toContain('other');
  });

  test('reach the verification, when the fault is gone', () => {
    const story = storyOf(['reboot'], undefined, { recovery: { requireGpus: false, verify: resource(spec) } });
    story
      .fault({ ...reset(''), metadata: { serial: 'S1' } })
      .carryOut()
      .clear()
      .intend();
    expect(story.request.purpose).toBe('verify');
    expect(fillTemplate(spec, story.request.values).note).toBe('serial S1');
  });

  test('must be named in full', () => {
    expect(() => storyOf([], resource({ a: '{{ label.rack }}' }))).toThrow('did you mean labels.KEY?');
  });
});
