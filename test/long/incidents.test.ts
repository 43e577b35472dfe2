import { afterAll, beforeAll, expect, test } from 'vitest';
import { connectApi } from '../../client/index.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { ROUTING_KEY, SLACK_PATH, startPagers } from '../support/pagers.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const named = (rack: string, count: number) => Array.from({ length: count }, (_, index) => `${rack}-${index + 10}`);
/** A bad link in the first rack, and a bad switch in the second. */
const [CAUSE = '', ...BYSTANDERS] = named('r1', 18);
const SWITCHED = named('r2', 3);
const xid = (node: string, code: string) => gpuFault(node, { errorCode: [code] });

let rig: Rig;
let pagers: Awaited<ReturnType<typeof startPagers>>;
let env: Record<string, string>;

const incidentIn = async (group: string) =>
  (await rig.json('incident', 'status', '--all')).find((incident: { group: string }) => incident.group === group);
const triggers = () => pagers.pagerDuty.flatMap((event) => (event.event_action === 'trigger' ? event : []));

beforeAll(async () => {
  pagers = await startPagers();
  env = { SLACK_URL: pagers.slackUrl, ROUTING_KEY };
  const webhooks = {
    chat: { format: 'slack', secretEnv: 'SLACK_URL' },
    pager: { format: 'pagerduty', url: pagers.pagerDutyUrl, secretEnv: 'ROUTING_KEY' },
  };
  const rule = {
    name: 'nvlink',
    topologyKey: 'rack',
    when: "'145' in event.errorCode",
    cause: "'149' in event.errorCode",
  };
  rig = await startRig(
    {
      incidents: [{ ...rule, within: '15s' }],
      api: { enabled: true },
      breaker: { enabled: false },
      budgets: [{ topologyKey: 'rack', maxDisrupting: 1, maxUnhealthy: '50%' }],
      notifications: { webhooks },
    },
    { serve: false },
  );
  const add = (node: string) => rig.addNode(node, { labels: { rack: node.slice(0, 2) } });
  await Promise.all([CAUSE, ...BYSTANDERS, ...SWITCHED].map(add));
  await rig.startServe({ env });
});
afterAll(async () => {
  await rig.close();
  pagers.close();
});

test('a rack is cordoned, and only the node at fault is repaired', async () => {
  const pod = await rig.addPod(BYSTANDERS[0]!, { ownerKind: 'ReplicaSet' });
  pagers.outage.status = 503;
  await rig.send(...[...BYSTANDERS, ...SWITCHED].map((node) => xid(node, '145')), xid(CAUSE, '149'));
  expect(await rig.outcome(CAUSE)).toBe('released');
  for (const node of BYSTANDERS) await rig.reaches(node, 'held', 'its fault to clear');
  for (const node of BYSTANDERS) expect((await rig.node(node)).spec.unschedulable).toBe(true);
  expect((await rig.pod(pod))?.metadata).not.toHaveProperty('deletionTimestamp');

  const incident = await incidentIn('r1');
  expect(incident).toMatchObject({ state: 'clearing', causes: [CAUSE], members: { length: 18 } });
  expect((await rig.status(BYSTANDERS[0]!)).incident).toBe(incident.name);
  expect((await rig.cli('status')).stdout).toContain('18 nodes in rack=r1 reported GpuXidError 145; GpuXidError 149');
});

test('after an outage and a crash, each incident is told once, and only the one with no cause wakes anyone', async () => {
  await until('a call to fail', () => rig.logs().includes('answered 503'));
  const logs = rig.logs();
  await rig.serve.kill();
  pagers.outage.status = 0;
  await rig.startServe({ env });
  await until('both to be told', () => pagers.slack.length >= 2 && pagers.pagerDuty.length >= 1);

  const [linked, switched] = await Promise.all(['r1', 'r2'].map(incidentIn));
  expect(pagers.titles()).toEqual([
    `Incident ${switched.name} in rack=r2 needs a person`,
    `Incident ${linked.name} in rack=r1`,
  ]);
  expect(triggers().map(({ payload }) => payload.custom_details)).toEqual([
    {
      Cause: expect.stringContaining('no node stands out as the cause'),
      Nodes: SWITCHED.join(', '),
      Remedy: expect.stringContaining(`lazaret incident release ${switched.name}`),
    },
  ]);
  expect(await rig.json('status', '--stuck')).toHaveLength(1);
  for (const secret of [SLACK_PATH, ROUTING_KEY]) expect(logs + rig.logs()).not.toContain(secret);
});

test('the nodes return as they clear or are released, and the pages are resolved', async () => {
  await rig.send(...BYSTANDERS.map((node) => healthyFor(xid(node, '145'))));
  const { name } = await incidentIn('r2');
  const { previewRetry } = connectApi({ server: rig.serve.url });
  expect(await previewRetry({ node: SWITCHED[1]! })).toMatchObject({ role: 'admin' });
  expect(await rig.json('incident', 'release', name, '--reason', 'a new switch', '--yes')).toMatchObject({
    released: SWITCHED,
  });
  for (const node of [...BYSTANDERS, ...SWITCHED]) expect(await rig.outcome(node)).toBe('released');
  await until('both to be resolved', () => pagers.slack.length >= 4 && pagers.pagerDuty.length >= 2);

  expect(pagers.titles().map((title) => title?.startsWith('Resolved: '))).toEqual([false, false, true, true]);
  expect(pagers.pagerDuty.map(({ event_action, dedup_key }) => `${event_action} ${dedup_key}`)).toEqual([
    `trigger lazaret/incident/${name}`,
    `resolve lazaret/incident/${name}`,
  ]);
  expect([pagers.refusals, await rig.json('incident', 'status')]).toEqual([[], []]);
  expect(rig.repairs().map(({ spec }) => spec?.nodeName)).toEqual([CAUSE]);
});
