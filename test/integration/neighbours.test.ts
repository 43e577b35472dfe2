import { afterAll, beforeAll, describe, test } from 'vitest';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import { gpuResetCases } from '../support/neighbours/gpu-reset-cases.js';
import { janitorCases } from '../support/neighbours/janitor-cases.js';
import { janitorModeCases } from '../support/neighbours/janitor-mode-cases.js';
import { requestByHand } from '../support/neighbours/janitor-requests.js';
import { KARPENTER_ACTIONS, karpenterCases } from '../support/neighbours/karpenter-cases.js';
import {
  addTemplate,
  isFenced,
  remediationOf,
  remediatorActions,
  remediatorCases,
  UNDER_WAY,
} from '../support/neighbours/remediator-cases.js';
import {
  clear,
  configWith,
  faultyNode,
  isCordoned,
  JANITOR_ACTIONS,
  newNode,
  outlastTimeout,
  uncordon,
} from '../support/neighbours/setting.js';
import { actedOn } from '../support/quarantine.js';
import { faultFor, ledgerIn, repairKinds, requestLines, requestsIn } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const SELF_NODE = { apiVersion: KINDS.SelfNodeRemediation.apiVersion, kind: 'SelfNodeRemediation', spec: {} };
const EXCLUSION_LABEL = 'remediation.medik8s.io/exclude-from-remediation';

let rig: Rig;
beforeAll(async () => {
  rig = await startRig(configWith({ ...JANITOR_ACTIONS, ...KARPENTER_ACTIONS, ...remediatorActions(SELF_NODE) }));
  await addTemplate(rig, SELF_NODE);
});
afterAll(() => rig.close());

janitorCases(() => rig);
gpuResetCases(() => rig);
janitorModeCases(() => rig, { hasModePerNode: true, setMode: (janitor, node) => rig.setKnobs(node, { janitor }) });
karpenterCases(
  () => rig,
  async () => (await rig.addKarpenterNode(uniqueName('node'))).metadata.name,
);
remediatorCases(() => rig, SELF_NODE);

// No real program in test/peers does what the cases below need.

describe.concurrent('a newer janitor', () => {
  test("that ends our request as a duplicate of an administrator's spends no rung", async ({ expect }) => {
    const node = await newNode(rig, { repair: 'hang', 'janitor-duplicates': 'ended' });
    const theirs = await requestByHand(rig, 'RebootNode', { nodeName: node });
    await rig.send(faultFor(node, 'reboot'));
    await rig.reaches(node, 'remediating', `someone else's maintenance to end`);
    expect((await rig.status(node)).waitingFor).toContain(theirs);

    await rig.setKnobs(node, { repair: 'succeed' });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['reboot dropped']);
    expect(repairKinds(rig, node)).toEqual(['RebootNode', 'RebootNode']);
    expect(rig.cloud.accepted(node)).toEqual(['reboot']);
  });
});

describe.concurrent('self-node remediation', () => {
  const withdrawn = (node: string) =>
    until('the withdrawal', async () => (await remediationOf(rig, SELF_NODE, node))?.metadata.deletionTimestamp);

  test.for([
    ['has no config', { knobs: { remediator: 'disabled' } }, 'Disabled is True'],
    ['has no agent on the node', { knobs: { remediator: 'incapable' } }, 'not capable to reboot itself'],
    ['is told to leave the node', { labels: { [EXCLUSION_LABEL]: 'true' } }, EXCLUSION_LABEL],
  ] as const)(
    'that %s says so, spends no attempt, and goes on once that is mended',
    async ([, options, why], { expect }) => {
      const node = (await rig.addNode(uniqueName('node'), options)).metadata.name;
      await rig.send(faultFor(node, 'brief-fence'));
      await rig.reaches(node, 'needs-attention', why);
      expect((await outlastTimeout(rig, node)).waitingFor).toContain(why);

      await rig.setKnobs(node, { remediator: null });
      await rig.patchNode(node, { metadata: { labels: { [EXCLUSION_LABEL]: null } } });
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['brief-fence succeeded']);
    },
  );

  test.for(['0.11', '0.12'])(
    '%s holds the release for its three minutes, and that needs nobody',
    async (version, { expect }) => {
      const { node, fault } = await faultyNode(rig, 'fence', {
        'remediator-version': version,
        'remediator-timer-ms': 'never',
      });
      await until('the reboot', async () => (await requestsIn(rig, node))[0]?.bootSeenAt);
      await clear(rig, fault);
      await withdrawn(node);
      await rig.db
        .collection<{ _id: string }>('ledgers')
        .updateOne({ _id: node }, { $inc: { revision: 1, 'ledger.orders.0.withdrawal.since': -180_000 } });
      expect(await actedOn(rig, node)).toMatchObject({ phase: 'remediating' });
      expect(await isCordoned(rig, node)).toBe(true);

      await rig.setKnobs(node, { 'remediator-timer-ms': 0 });
      expect(await rig.outcome(node)).toBe('released');
      expect(await isFenced(rig, node)).toBe(false);
    },
  );

  test("0.11 uncordons the node as it leaves, which is not taken for a person's doing", async ({ expect }) => {
    const { node } = await faultyNode(rig, 'only-fence', { 'remediator-version': '0.11', 'after-repair': 'faulty' });
    await rig.reaches(node, 'needs-attention', 'has been tried');
    expect(await isCordoned(rig, node)).toBe(true);
    // The one uncordon that is excused after a boot has not been used up for it.
    expect((await ledgerIn(rig, node))?.episode).toMatchObject({ number: 1 });
    expect((await ledgerIn(rig, node))?.episode?.cordonedAgainOn).toBeUndefined();
  });

  test("0.12 never uncordons, so an uncordon while it leaves is a person's", async ({ expect }) => {
    const { node } = await faultyNode(rig, 'short-fence', UNDER_WAY);
    await until('the taint', () => isFenced(rig, node));
    // Without its config it keeps the finalizer.
    await rig.setKnobs(node, { remediator: 'disabled' });
    await withdrawn(node);
    await uncordon(rig, node);
    await actedOn(rig, node);

    await rig.setKnobs(node, { remediator: null, 'reboot-delay-ms': 0 });
    expect(await rig.outcome(node)).toBe('overridden');
    expect(await isCordoned(rig, node)).toBe(false);
  });
});
