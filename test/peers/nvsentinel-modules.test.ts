/** Their own programs from a fault to the release, which the other tests beside them rely on. */
import { beforeAll, expect, test } from 'vitest';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { isCordoned, newNode } from '../support/neighbours/setting.js';
import { until } from '../support/until.js';
import { NO_BREAKER, ruleSet } from './nvsentinel/config.js';
import { MODULES } from './nvsentinel/index.js';
import { startBesideNvsentinel, type BesideNvsentinel } from './nvsentinel/stage.js';

let stage: BesideNvsentinel;

beforeAll(async () => {
  stage = await startBesideNvsentinel({ theirs: { quarantine: NO_BREAKER }, realJanitor: true });
});

test('they cordon, reboot and release a node, while Lazaret only looks on', async () => {
  const { rig, nvsentinel } = stage;
  const node = await newNode(rig);
  await nvsentinel.send(gpuFault(node));
  const released = { 'healthevent.nodename': node, 'healtheventstatus.nodequarantined': 'UnQuarantined' };
  await until('their release', () => nvsentinel.events.findOne(released));
  expect(await isCordoned(rig, node)).toBe(false);
  expect((await rig.node(node)).metadata.labels).toMatchObject({ 'k8saas.nvidia.com/uncordon-by': 'NVSentinel' });
});

test('their modules take up what came while they were stopped, by the config that they start with', async () => {
  const { rig, nvsentinel } = stage;
  const node = await newNode(rig, { 'after-repair': 'silent' });
  await nvsentinel.stop(...MODULES);
  await nvsentinel.send(gpuFault(node, { agent: 'other-monitor' }));
  await nvsentinel.configure({ quarantine: { ...NO_BREAKER, 'rule-sets': [ruleSet('any', 'event.isFatal')] } });
  await nvsentinel.start();
  await expect.poll(() => isCordoned(rig, node)).toBe(true);
});
