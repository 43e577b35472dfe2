import { connect } from '../../client/index.js';
import type { Outcome, Phase } from '../../core/phases.js';
import { gpuFault, healthyFor, type NodeOptions } from '../../tools/sandbox/cluster/index.js';
import type { Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const matching = (expression: string) => ({ all: [{ kind: 'HealthEvent', expression }] });
const cordon = { shouldCordon: true };
const validation = {
  apiVersion: 'nvsentinel.nvidia.com/v1alpha1',
  kind: 'ValidationRequest',
  spec: { nodes: [{ name: '{{ node }}' }] },
};

export const CONFIG = {
  // Recorded documents must not expire under the test that loads them.
  mongodb: { retention: '3650d' },
  sweep: { interval: '2s' },
  breaker: { percentage: 100 },
  budgets: [{ name: 'fleet', maxDisrupting: 100 }],
  quarantine: {
    ruleSets: [
      { name: 'slow', match: matching("event.checkName == 'Slow'"), for: '1h', cordon },
      {
        name: 'fatal',
        match: matching("event.checkName != 'Slow'"),
        cordon,
        taint: { key: 'example.com/faulty' },
        label: { key: 'example.com/faulty', value: 'true' },
      },
    ],
  },
  recovery: { verify: { provider: 'resource', template: validation, success: [{ phase: 'Succeeded' }] } },
};

/** What every node has before Lazaret marks it. */
export const FOREIGN_TAINT = { key: 'example.com/dedicated', effect: 'NoSchedule' };

/** Brings one node into each phase and to each outcome. A node is named after where it ends. */
export async function playScenes(rig: Rig) {
  const mongodb = { uri: rig.servers.mongoUri, database: rig.db.databaseName, retention: 3650 * 86_400_000 };
  const lazaret = await connect({ mongodb, by: 'operator', temporal: { client: rig.temporal } });
  const add = (node: string, options?: NodeOptions) => rig.addNode(node, { taints: [FOREIGN_TAINT], ...options });

  async function fail(node: string, options?: NodeOptions, fields = {}) {
    await add(node, options);
    await rig.send(gpuFault(node, fields));
  }
  async function failUnderPods(node: string) {
    await add(node);
    await Promise.all(['ReplicaSet', 'Job'].map((ownerKind) => rig.addPod(node, { ownerKind })));
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', 'may run to its end');
  }

  const phases: Record<Phase, (node: string) => Promise<unknown>> = {
    pending: (node) => fail(node, {}, { checkName: 'Slow' }).then(() => rig.reaches(node, 'pending', 'slow')),
    async held(node) {
      await lazaret.fleet.pause('lab', 'an upgrade', 'pool=lab');
      await fail(node, { labels: { pool: 'lab' } });
    },
    async quarantined(node) {
      await add(node);
      await lazaret.nodes.hold(node, 'T-1');
      await rig.reaches(node, 'quarantined', 'T-1');
    },
    draining: failUnderPods,
    remediating: (node) =>
      fail(node, { knobs: { repair: 'hang' } }).then(() => rig.reaches(node, 'remediating', 'to finish')),
    'awaiting-healthy': (node) => fail(node, { knobs: { 'after-repair': 'silent' } }),
    verifying: (node) =>
      fail(node, { knobs: { verify: 'hang' } }).then(() => rig.reaches(node, 'verifying', 'to finish')),
    'needs-attention': (node) => fail(node, {}, { recommendedAction: 'CONTACT_SUPPORT' }),
    'opted-out': (node) => fail(node, { labels: { 'lazaret.dev/managed': 'false' } }),
  };

  const outcomes: Record<Outcome, (node: string) => Promise<unknown>> = {
    async released(node) {
      // The cordon is refused until a person steps in, so this history has a failing step and a retry.
      const refusal = rig.proxy.addRule({ method: 'PATCH', path: new RegExp(`/nodes/${node}$`), status: 403 });
      await fail(node);
      await rig.reaches(node, 'needs-attention');
      refusal.remove();
      await lazaret.nodes.retry(node);
    },
    async overridden(node) {
      await phases.remediating(node);
      await rig.patchNode(node, { spec: { unschedulable: null } });
      await until('the uncordon to be seen', async () => (await rig.status(node)).phase !== 'remediating');
      // The episode lasts for as long as its reboot can still land.
      await rig.setKnobs(node, { repair: 'succeed' });
    },
    'node-gone': (node) => failUnderPods(node).then(() => rig.deleteNode(node)),
    async 'no-action'(node) {
      await phases.pending(node);
      await rig.send(healthyFor(gpuFault(node, { checkName: 'Slow' })));
    },
  };

  try {
    await lazaret.fleet.silence({ check: 'Noisy', duration: 3_600_000 });
    await until('the breaker to start', () => lazaret.breaker.trip('a drill').catch(() => false));
    await lazaret.breaker.reset('the drill is over');
    await Promise.all([
      ...Object.entries(phases).map(([node, play]) => play(node).then(() => rig.reaches(node, node as Phase))),
      ...Object.entries(outcomes).map(([node, play]) => play(node).then(() => rig.outcome(node))),
    ]);
  } finally {
    await lazaret.close();
  }
  return { open: Object.keys(phases), ended: Object.keys(outcomes) };
}
