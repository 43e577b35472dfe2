import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, test, type ExpectStatic } from 'vitest';
import { parse } from 'yaml';
import { bootIdOf, type Resource } from '../../core/kubernetes.js';
import { isAttempt } from '../../core/repair/request.js';
import { pathOf } from '../../platform/kube/paths.js';
import {
  addNodeClaim,
  gpuUuid,
  healthyFor,
  KINDS,
  startGateway,
  type Gateway,
  type Knobs,
  type NodeKnob,
  type SandboxEvent,
} from '../../tools/sandbox/cluster/index.js';
import { turnsTaken } from '../../tools/sandbox/cluster/verdict.js';
import { freePort } from '../../tools/sandbox/servers/index.js';
import { BRIEF, clear, isCordoned, outlastTimeout } from '../support/neighbours/setting.js';
import {
  GATEWAY_SECRET,
  JOBS,
  providerSubjects,
  REMEDIATION_TEMPLATE,
  type State,
  type Subject,
} from '../support/provider-subjects.js';
import { faultFor, ledgerIn, requestLines, requestsIn, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

let rig: Rig;
let gateway: Gateway;
const subjects = Object.entries(
  providerSubjects(
    () => rig,
    () => gateway,
  ),
);
const startServe = () => rig.startServe({ env: { GATEWAY_SECRET, WRONG_SECRET: 'a guess' } });

beforeAll(async () => {
  rig = await startRig({}, { proxy: true, serve: false });
  gateway = await startGateway({ kube: rig.kube, secret: GATEWAY_SECRET });
  const { apiVersion, kind } = REMEDIATION_TEMPLATE;
  const spec = { template: { spec: { remediationStrategy: 'Automatic' } } };
  await rig.kube.create(pathOf(REMEDIATION_TEMPLATE), { apiVersion, kind, metadata: { name: 'fence' }, spec });

  const actions = {
    ...Object.fromEntries(subjects.map(([name, { action }]) => [name, action()])),
    ...Object.fromEntries(subjects.map(([name, { action }]) => [`brief-${name}`, { ...action(), timeout: BRIEF }])),
    ...Object.fromEntries(
      subjects.flatMap(([name, { action, states }]) =>
        Object.entries(states).map(([state, { settings }]) => [
          `${name}-${state}`,
          { ...action(), ...settings, ...(state === 'not-begun' && { timeout: BRIEF }) },
        ]),
      ),
    ),
    shipped: parse(readFileSync('examples/plain.yaml', 'utf8')).remediation.actions.reboot,
    forced: { provider: 'karpenter', force: true },
    echo: {
      provider: 'job',
      template: {
        spec: {
          template: {
            spec: { containers: [{ name: 'main', image: 'simulated', args: ['{{ message }}', '$(KEPT)'] }] },
          },
        },
      },
    },
    uninstalled: { template: { apiVersion: 'sandbox.lazaret.dev/v1', kind: 'Missing' }, success: [{ phase: 'Done' }] },
    unsigned: { provider: 'webhook', url: gateway.url, secretEnv: 'WRONG_SECRET' },
    closed: { provider: 'webhook', url: `http://127.0.0.1:${await freePort()}`, secretEnv: 'GATEWAY_SECRET' },
  };
  const ladders = {
    ...Object.fromEntries(Object.keys(actions).map((name) => [name, [name]])),
    ...Object.fromEntries(Object.keys(actions).map((name) => [`from-${name}`, [name, 'karpenter']])),
    'from-resource-unfit': ['resource-unfit', 'template'],
    'from-webhook-unfit': ['webhook-unfit', 'template'],
    'job-then-replace': ['brief-job', 'karpenter'],
    'template-twice': ['template', 'template'],
  };
  const recovery = { grace: '0s', timeout: '30m' };
  await rig.rewriteConfig({ ...UNLIMITED, remediation: { actions, ladders, backoff: '0s' }, recovery });
  await startServe();
});
afterAll(async () => {
  gateway.stop();
  await rig.close();
});

async function addNode(knobs: Knobs<NodeKnob> = {}) {
  return (await rig.addKarpenterNode(uniqueName('node'), { knobs })).metadata.name;
}

const running = (node: string) =>
  until('the request to be taken', async () => (await requestsIn(rig, node)).find(({ state }) => state === 'running'));

const attempts = async (node: string) => (await requestsIn(rig, node)).filter(isAttempt);

function takeBack(node: string, knobs: Knobs<NodeKnob> = {}) {
  return rig.setKnobs(node, Object.fromEntries(Object.keys(knobs).map((knob) => [knob, null])));
}

interface Given {
  node: string;
  fault: SandboxEvent;
  says: string;
  /** Takes the state's cause away. */
  end: () => Promise<void>;
}

for (const [name, subject] of subjects) describe.concurrent(`the ${name} provider`, () => contract(name, subject));

function contract(name: string, subject: Subject) {
  test('repairs the node with one request', async ({ expect }) => {
    const node = await addNode();
    await rig.send(faultFor(node, name));
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestLines(rig, node)).toEqual([`${name} succeeded`]);
    expect(subject.taken(node)).toBe(1);
  });

  test('is not asked twice when its reply is lost', async ({ expect }) => {
    const node = await addNode();
    subject.loseNextReply(node);
    await rig.send(faultFor(node, name));
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestLines(rig, node)).toEqual([`${name} succeeded`]);
    expect(subject.taken(node)).toBe(1);
  });

  test('has a request that times out followed until it lands', async ({ expect }) => {
    const node = await addNode(subject.underWay);
    const fault = faultFor(node, `brief-${name}`);
    await rig.send(fault);
    await rig.reaches(node, 'needs-attention', `it timed out after ${BRIEF}`);
    await landsOnlyOnceLetGo(fault, () => takeBack(node, subject.underWay), expect);
  });

  const { deleteByHand } = subject;
  if (deleteByHand) {
    test('has a request that is deleted by hand followed until it lands', async ({ expect }) => {
      const node = await addNode(subject.underWay);
      const fault = faultFor(node, name);
      await rig.send(fault);
      await until('the request to reach the machine', async () => turnsTaken(await rig.node(node), 'repair'));
      await deleteByHand(node, (await running(node)).name);
      await rig.reaches(node, 'remediating', 'was sent, until');
      await landsOnlyOnceLetGo(fault, () => takeBack(node, subject.underWay), expect);
    });
  }

  inState('not-begun', 'spends no attempt, outlasts its timeout, and goes on', async ({ node, says, end }, expect) => {
    await rig.reaches(node, 'needs-attention', says);
    expect(await outlastTimeout(rig, node)).toMatchObject({ phase: 'needs-attention' });
    expect(await attempts(node)).toEqual([]);
    await end();
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestsIn(rig, node)).toMatchObject([{ state: 'succeeded' }]);
  });

  inState('refused', 'spends no attempt, and is made anew by a retry', async ({ node, says, end }, expect) => {
    await rig.reaches(node, 'needs-attention', says);
    expect(await attempts(node)).toEqual([]);
    await end();
    await rig.json('retry', node);
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestLines(rig, node)).toEqual([`${name}-refused refused`, `${name}-refused succeeded`]);
  });

  inState('busy', 'spends no attempt, and is made anew afterwards', async ({ node, says, end }, expect) => {
    const givenUp = async () => (await requestsIn(rig, node)).find(({ finishedAt }) => finishedAt);
    expect(await until('it to give way', givenUp)).toMatchObject({
      ending: 'busy',
      why: expect.stringContaining(says),
    });
    await end();
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await attempts(node)).toMatchObject([{ action: `${name}-busy`, state: 'succeeded' }]);
  });

  inState('unfit', 'has its rung skipped, with no attempt spent', async ({ node, says }, expect) => {
    expect(await rig.outcome(node)).toBe('released');
    expect((await requestsIn(rig, node))[0]).toMatchObject({ ending: 'unfit', why: expect.stringContaining(says) });
    expect(await attempts(node)).toMatchObject([{ action: 'template' }]);
  });

  inState('failed', 'spends an attempt, shows its cause, and earns no replacement', async ({ node, says }, expect) => {
    const { waitingFor } = await rig.reaches(node, 'needs-attention', 'nothing proves the machine at fault');
    expect(waitingFor).toContain(says);
    expect(await attempts(node)).toMatchObject([{ state: 'failed' }]);
    expect(await isCordoned(rig, node)).toBe(true);
  });

  inState('unconfirmed', 'is followed until it lands', async ({ node, fault, says, end }, expect) => {
    await rig.reaches(node, 'remediating', 'was sent, until');
    expect((await rig.status(node)).waitingFor).toContain(says);
    await landsOnlyOnceLetGo(fault, end, expect);
  });

  /** A test for each provider that can have this state. The next rung is a replacement, unless the state earns one. */
  function inState(state: State, behaviour: string, run: (given: Given, expect: ExpectStatic) => Promise<void>) {
    const cause = subject.states[state];
    if (!cause) return;
    test(`has a request that is ${state}, which ${behaviour}`, async ({ expect }) => {
      const node = await addNode(cause.knobs);
      const undo = await cause.arrange?.(node);
      const entitiesImpacted = [{ entityType: 'GPU_UUID', entityValue: cause.gpuUuid ?? gpuUuid(node, 0) }];
      const fault = faultFor(node, `from-${name}-${state}`, { entitiesImpacted });
      await rig.send(fault);
      async function end() {
        await undo?.();
        await takeBack(node, cause?.knobs);
      }
      await run({ node, fault, says: cause.says, end }, expect);
    });
  }

  async function landsOnlyOnceLetGo(fault: SandboxEvent, letGo: () => Promise<unknown>, expect: ExpectStatic) {
    const node = fault.nodeName;
    await clear(rig, fault);
    expect(await isCordoned(rig, node)).toBe(true);
    await letGo();
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestsIn(rig, node)).toMatchObject([{ state: 'succeeded' }]);
    expect(subject.taken(node)).toBe(1);
  }
}

describe.concurrent('in particular', () => {
  test('Karpenter is kept off the node, and is given a deadline only when forced', async ({ expect }) => {
    const [gentle, forced] = [await addNode({ repair: 'hang' }), await addNode({ repair: 'hang' })];
    await rig.send(faultFor(gentle, 'karpenter'), faultFor(forced, 'forced'));
    await Promise.all([running(gentle), running(forced)]);

    const deadlineOf = async (node: string) =>
      (await rig.kube.get<Resource>(pathOf(KINDS.NodeClaim, node))).metadata.annotations?.[
        'karpenter.sh/nodeclaim-termination-timestamp'
      ];
    expect(await deadlineOf(gentle)).toBeUndefined();
    expect(Date.parse((await deadlineOf(forced))!)).toBeLessThanOrEqual(Date.now());
    expect((await rig.node(gentle)).metadata.annotations).toMatchObject({
      'karpenter.sh/do-not-disrupt': 'true',
      'karpenter.sh/do-not-repair': 'true',
    });
  });

  test('a node with no NodeClaim needs a person, spends no attempt, and goes on after a retry', async ({ expect }) => {
    const added = await rig.addNode(uniqueName('node'), { providerID: uniqueName('cloud://') });
    const node = added.metadata.name;
    await rig.send(faultFor(node, 'karpenter'));
    await rig.reaches(node, 'needs-attention', 'no NodeClaim has');

    await addNodeClaim(rig.kube, node, added);
    await rig.json('retry', node);
    expect(await rig.outcome(node)).toBe('node-gone');
    expect(await requestLines(rig, node)).toEqual(['karpenter refused', 'karpenter succeeded']);
  });

  test("a medik8s remediator gets the template's spec, and its uncordon is not taken for a person's", async ({
    expect,
  }) => {
    const node = await addNode({ 'after-repair': 'silent,healthy', 'remediator-version': '0.11' });
    await rig.send(faultFor(node, 'template-twice'));
    await rig.reaches(node, 'awaiting-healthy');
    await rig.send(faultFor(node, 'template-twice'));

    expect(await rig.outcome(node)).toBe('released');
    const remediation = { metadata: { name: node }, spec: { remediationStrategy: 'Automatic' }, deleted: true };
    await expect.poll(() => rig.repairs(node)).toMatchObject([remediation, remediation]);
    expect((await ledgerIn(rig, node))?.lastEpisode?.number).toBe(1);
  });

  test('the shipped reboot Job runs once, on the node, and knows the old boot ID', async ({ expect }) => {
    const node = await addNode();
    const bootId = bootIdOf(await rig.node(node));
    await rig.send(faultFor(node, 'shipped'));
    expect(await rig.outcome(node)).toBe('released');

    const job = await rig.kube.get<Resource>(pathOf(JOBS, (await requestsIn(rig, node))[0]?.name));
    const pod = { nodeName: node, restartPolicy: 'Never', containers: [{ env: [{ value: bootId }] }] };
    expect(job.spec).toMatchObject({ backoffLimit: 0, template: { spec: pod } });
  });

  test("a sender's text stays text in a Job", async ({ expect }) => {
    const node = await addNode({ repair: 'hang' });
    await rig.send(faultFor(node, 'echo', { message: '"], privileged: true {{ node }} $(TOKEN)' }));
    const job = await rig.kube.get<Resource>(pathOf(JOBS, (await running(node)).name));
    const args = ['"], privileged: true {{ node }} $$(TOKEN)', '$(KEPT)'];
    expect(job.spec).toMatchObject({ template: { spec: { containers: [{ args }] } } });
  });

  test('a Job that an unreachable node never runs does not stop the ladder', async ({ expect }) => {
    const node = await addNode();
    await rig.setCondition(node, 'Ready', 'Unknown');
    await rig.send(faultFor(node, 'job-then-replace'));
    expect(await rig.outcome(node)).toBe('node-gone');
    expect(await requestLines(rig, node)).toEqual(['brief-job failed', 'karpenter succeeded']);
  });

  test.for([
    ['uninstalled', 'needs-attention', 'the cluster has no kind Missing'],
    ['unsigned', 'needs-attention', 'answered 401'],
    ['closed', 'remediating', 'ECONNREFUSED'],
  ] as const)(
    'a request that cannot arrive (%s) says why, and holds up no release',
    async ([ladder, phase, why], { expect }) => {
      const node = await addNode();
      const fault = faultFor(node, ladder);
      await rig.send(fault);
      await rig.reaches(node, phase, why);
      // A call that the clear cuts off may have arrived. After four failures, the next is seconds away.
      const failures = () =>
        rig
          .logs()
          .split('\n')
          .filter((line) => line.includes(node) && line.includes('"step":"order"')).length;
      if (ladder === 'closed') await until('a pause between its calls', () => failures() >= 4);
      await rig.send(healthyFor(fault));
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestsIn(rig, node)).toEqual([]);
    },
  );

  test.for([
    ['neither ends nor goes', 'brief-karpenter', 'quarantined', 'the deletion of the Node'],
    ['never lands', 'brief-resource', 'healthy', ''],
  ] as const)('a request that %s can be abandoned', async ([, ladder, phase, waitingFor], { expect }) => {
    const node = await addNode({ repair: 'hang' });
    const abandon = () => rig.cli('abandon', node, '--reason', 'its provider is uninstalled');
    expect(await abandon()).toMatchObject({ code: 1, stderr: expect.stringContaining('has no stranded request') });
    const fault = faultFor(node, ladder);
    await rig.send(fault);
    expect((await rig.reaches(node, 'needs-attention', 'timed out')).remedy).toContain(`lazaret abandon ${node}`);

    await clear(rig, fault);
    expect((await abandon()).code).toBe(0);
    await rig.reaches(node, phase, waitingFor);
  });
});

describe('across a crash', () => {
  const stranded = new Map<string, { node: string; request: string }>();
  let finishing: string;

  beforeAll(async () => {
    const ends = await Promise.all(
      subjects.map(async ([name, subject]) => {
        const node = await addNode();
        const end = subject.swallowRequests(node);
        await rig.send(faultFor(node, name));
        const intent = await until('the intent', async () => (await requestsIn(rig, node))[0]);
        stranded.set(name, { node, request: intent.name });
        return end;
      }),
    );
    finishing = await addNode({ repair: 'hang' });
    await rig.send(faultFor(finishing, 'resource'));
    const { name } = await running(finishing);

    await rig.serve.kill();
    for (const end of ends) end();
    await rig.setKnobs(finishing, { repair: 'succeed' });
    await until(
      'the reboot',
      async () => (await rig.kube.get<Resource>(pathOf(KINDS.RebootNode, name))).status?.completionTime,
    );
    // As if the outage had lasted an hour, which is twice the timeout.
    const nodes = [finishing, ...[...stranded.values()].map(({ node }) => node)];
    await rig.db
      .collection<{ _id: string }>('ledgers')
      .updateMany({ _id: { $in: nodes } }, { $inc: { 'ledger.orders.0.createdAt': -3_600_000 } });
    await startServe();
  });

  test.for(subjects)('the %s provider is asked once, under the stored name', async ([name, subject], { expect }) => {
    const { node, request } = stranded.get(name)!;
    expect(await rig.outcome(node)).toBe(subject.outcome);
    expect(await requestsIn(rig, node)).toMatchObject([{ name: request, state: 'succeeded' }]);
    expect(subject.taken(node)).toBe(1);
  });

  test('a repair that succeeded meanwhile has not timed out', async ({ expect }) => {
    expect(await rig.outcome(finishing)).toBe('released');
    expect(await requestLines(rig, finishing)).toEqual(['resource succeeded']);
  });
});
