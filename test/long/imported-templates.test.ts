import { afterAll, beforeAll, test } from 'vitest';
import { gpuUuid } from '../../tools/sandbox/cluster/index.js';
import { fromValues, GPU_RESET } from '../nvsentinel/support.js';
import { requestLines, resetFault, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { uniqueName } from '../support/workloads.js';

const TEMPLATE = `kind: GPUReset
metadata:
  annotations:
    example.com/why: {{ index .HealthEvent.ErrorCode 0 }} {{ .HealthEvent.Message }}
spec:
  nodeName: {{ .NodeName }}
  selector:
    uuids: [{{ if ne .HealthEvent.CheckName "Odd" }}{{ .ImpactedEntityScopeValue }}{{ end }}]
`;

let rig: Rig;

beforeAll(async () => {
  const maintenance = { actions: { COMPONENT_RESET: GPU_RESET }, templates: { 'reset.yaml': TEMPLATE } };
  rig = await startRig({ ...fromValues({ partialDrainEnabled: true, maintenance }).config, ...UNLIMITED });
});
afterAll(() => rig.close());

async function nodeWith(fields: Parameters<typeof resetFault>[2]) {
  const node = uniqueName('gpu');
  await rig.addNode(node);
  await rig.send(resetFault(node, 0, fields));
  return node;
}

test.concurrent(
  "an imported Go template makes the request, in which a message's text stays text",
  async ({ expect }) => {
    const message = 'fell off"\nspec: { selector: {} }';
    const node = await nodeWith({ errorCode: ['48'], message });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['gpu-reset succeeded']);
    expect(rig.repairs(node)).toMatchObject([
      {
        metadata: { annotations: { 'example.com/why': `48 ${message}` } },
        spec: { selector: { uuids: [gpuUuid(node, 0)] } },
      },
    ]);
  },
);

test.concurrent.for([
  [
    'the fault names no GPU',
    { entitiesImpacted: [{ entityType: 'PCI', entityValue: '0000:17:00' }] },
    'needs a GPU_UUID',
  ],
  ['the template leaves the GPU out', { checkName: 'Odd' }, 'a reset that names no GPU'],
  ['the template fails', { errorCode: [] }, 'its template fails: line 4: it asks for item 0 of 0'],
] as const)('no GPU is reset, and a person is asked, if %s', async ([, fields, why], { expect }) => {
  const node = await nodeWith({ errorCode: ['48'], ...fields } as object);
  await rig.reaches(node, 'needs-attention', why);
  expect(rig.repairs(node)).toEqual([]);
});
