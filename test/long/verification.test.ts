import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Resource } from '../../core/kubernetes.js';
import { pathOf } from '../../platform/kube/paths.js';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import {
  clear,
  configWith,
  faultyNode,
  isCordoned,
  JANITOR_ACTIONS,
  outlastTimeout,
  SHORT,
  uncordon,
} from '../support/neighbours/setting.js';
import { eventsAbout, faultFor, repairKinds, requestLines } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const { apiVersion, kind } = KINDS.ValidationRequest;
const verify = {
  template: { apiVersion, kind, spec: { nodes: [{ name: '{{ node }}' }], tests: ['dcgm-diag-test'] } },
  success: [{ phase: 'Succeeded' }],
  failure: [{ phase: 'Failed' }],
  timeout: SHORT,
};
const ACTIVE_VALIDATION = 'nvsentinel.nvidia.com/active-validation-request';

let rig: Rig;
beforeAll(async () => void (rig = await startRig(configWith(JANITOR_ACTIONS, { recovery: { grace: '1s', verify } }))));
afterAll(() => rig.close());

describe.concurrent("NVSentinel's lifecycle-manager", () => {
  test('finds no fault listed on a repaired node, tests it, and its uncordon is the release', async ({ expect }) => {
    const { node } = await faultyNode(rig, 'reboot', { verify: 'hang' });
    await until('the test to run', async () => {
      const requests = await rig.kube.list<Resource>(pathOf(KINDS.ValidationRequest));
      return requests.some(({ metadata, status }) => metadata.name.includes(node) && status?.phase === 'Running');
    });
    expect(await isCordoned(rig, node)).toBe(true);

    await rig.setKnobs(node, { verify: 'succeed' });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['reboot succeeded', 'verify succeeded']);
    expect((await rig.node(node)).metadata.annotations).not.toHaveProperty('quarantinedNodeUncordonedManually');
  });

  test('that never begins its test needs a person, and earns no further repair', async ({ expect }) => {
    const annotations = { [ACTIVE_VALIDATION]: 'someone-elses' };
    const node = (await rig.addNode(uniqueName('node'), { annotations })).metadata.name;
    await rig.send(faultFor(node, 'reboot'));
    await rig.reaches(node, 'verifying', 'its phase is Pending');
    expect(await outlastTimeout(rig, node)).toMatchObject({ phase: 'needs-attention' });

    await rig.patchNode(node, { metadata: { annotations: { [ACTIVE_VALIDATION]: null } } });
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });

  test('that fails the machine has proved it at fault', async ({ expect }) => {
    const { node } = await faultyNode(rig, 'reboot', { verify: 'fail' });
    expect(await rig.outcome(node)).toBe('node-gone');
    expect(await requestLines(rig, node)).toEqual(['reboot failed', 'verify failed', 'replace succeeded']);
  });
});

describe.concurrent("the uncordon of gpu-operator's driver-manager after a boot", () => {
  async function cordonedAgain() {
    const faulty = await faultyNode(rig, 'reboot', { 'uncordon-on-boot': true, 'after-repair': 'silent' });
    const explained = async () => (await eventsAbout(rig, faulty.node, 'LazaretCordonedAgain'))[0];
    const { message } = await until('the Event', explained);
    await until('the cordon', () => isCordoned(rig, faulty.node));
    await rig.reaches(faulty.node, 'awaiting-healthy');
    return { ...faulty, message };
  }

  test('is put back, and the node is verified before its release', async ({ expect }) => {
    const { node, fault, message } = await cordonedAgain();
    expect(message).toContain(`lazaret release ${node}`);
    await clear(rig, fault);
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['reboot succeeded', 'verify succeeded']);
  });

  test("is put back only once, since a second one is a person's", async ({ expect }) => {
    const { node } = await cordonedAgain();
    await uncordon(rig, node);
    expect(await rig.outcome(node)).toBe('overridden');
    expect(await isCordoned(rig, node)).toBe(false);
  });
});
