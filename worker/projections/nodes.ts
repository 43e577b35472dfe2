import { performance } from 'node:perf_hooks';
import PQueue from 'p-queue';
import type { Context } from '../../activities/context.js';
import { sameValue } from '../../core/equality.js';
import type { Node } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { isManaged, reasonToStandAside } from '../../core/managed.js';
import { claimConditions, conditionChanges } from '../../core/marks/conditions.js';
import { episodeEvents, faultEvents } from '../../core/marks/kube-events.js';
import { lifecycleChanges } from '../../core/marks/lifecycle-conditions.js';
import { NVSENTINEL, stateLabel } from '../../core/marks/nvsentinel.js';
import { relabelPatch, requotePatch } from '../../core/marks/patch.js';
import { trackMachine } from '../../core/observe.js';
import { shownStatus } from '../../core/view.js';
import { KubeError } from '../../platform/kube/errors.js';
import { recordEvent } from '../../platform/kube/events.js';
import { nodePath } from '../../platform/kube/paths.js';
import { ProjectionQueue } from '../../platform/store/projection-queue.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';

const PAGE_SIZE = 20;
const CONCURRENCY = 4;
const BUSY_SHARE = 0.6;
const RESUME_EVERY_MS = 2000;
const ADMIT_EVERY_MS = 1000;

const report = failureLog('node mirror');
let resumedAt = 0;
let admittedAt = 0;
let lastTurn = performance.eventLoopUtilization();

/** Shows ledgers on their Nodes: the state label, the faults' latest words, conditions and Events. It is off the workflows' path. */
export async function projectNodes(context: Context): Promise<void> {
  const { ledgers } = context.store;
  const busy = performance.eventLoopUtilization(lastTurn).utilization > BUSY_SHARE;
  lastTurn = performance.eventLoopUtilization();
  const queue = new ProjectionQueue(ledgers.documents);
  await resumePostponed(context, queue);
  const page = await queue.due(PAGE_SIZE);
  // In a burst, drains and repair requests come first.
  const room = busy ? 1 : PAGE_SIZE;
  if (page.length < room) await admitReworded(queue, room - page.length);
  const share = page.slice(0, room);
  await new PQueue({ concurrency: CONCURRENCY }).addAll(
    share.map((entry) => async () => {
      try {
        if ((await projectNode(context, entry.node)) === 'postponed') return await queue.postpone(entry);
      } catch (error) {
        const kubeError = error instanceof KubeError ? error : undefined;
        if (kubeError?.code !== 409) report(error);
        if (!kubeError?.lasting) return;
      }
      await queue.done(entry);
    }),
  );
}

/** New words for known faults get only the room that other changes leave. */
async function admitReworded(queue: ProjectionQueue, room: number): Promise<void> {
  if (Date.now() - admittedAt < ADMIT_EVERY_MS) return;
  admittedAt = Date.now();
  await queue.admitReworded(room, admittedAt);
}

async function resumePostponed({ nodes, policy }: Context, queue: ProjectionQueue): Promise<void> {
  if (policy().dryRun || !nodes.fresh || Date.now() - resumedAt < RESUME_EVERY_MS) return;
  resumedAt = Date.now();
  await queue.resume((name) => {
    const node = nodes.objects.get(name);
    return !node || isManaged(node, policy());
  });
}

async function projectNode(context: Context, name: string): Promise<'done' | 'postponed'> {
  const { kube, store } = context;
  const policy = context.policy();
  const stored = await store.ledgers.read(name);
  const now = Date.now();
  let node = await kube.find<Node>(nodePath(name));
  if (!node) return 'done';
  if (!isManaged(node, policy)) return 'postponed';
  // A fault that no rule matches starts no workflow, so the ledger may not have heard of this machine.
  const ledger = trackMachine({ ledger: stored.ledger, node, now });
  if (ledger.episode?.ending === 'node-gone' || reasonToStandAside(node, policy)) return 'done';
  const status = ledger.status && shownStatus(ledger, now);

  const relabel = status && relabelPatch(node, NVSENTINEL.stateLabel, stateLabel(ledger, status.phase));
  if (relabel) node = await kube.patch<Node>(nodePath(name), relabel);
  const requote = requotePatch(node, ledger.faults);
  if (requote) node = await kube.patch<Node>(nodePath(name), requote);

  const conditions = [
    ...conditionChanges(await storeClaims(context, ledger, node, now), node, now),
    ...lifecycleChanges(ledger, node, policy.lifecycleConditions, now),
  ];
  if (conditions.length > 0) {
    const metadata = { resourceVersion: node.metadata.resourceVersion };
    node = await kube.patchByKey<Node>(`${nodePath(name)}/status`, { metadata, status: { conditions } });
  }

  for (const event of [...faultEvents(node, ledger.faults), ...episodeEvents(ledger, status, now)]) {
    await recordEvent(kube, 'Node', node, event);
  }
  return 'done';
}

/** A condition is recorded as ours before it is written, or a crash in between would leave it to nobody. */
async function storeClaims({ store, policy }: Context, ledger: Ledger, node: Node, now: number): Promise<Ledger> {
  const watched = policy().conditions.map(({ type }) => type);
  const claim = (of: Ledger): Ledger => claimConditions(trackMachine({ ledger: of, node, now }), node, watched);
  if (sameValue(claim(ledger).ownConditions, ledger.ownConditions)) return ledger;
  const stored = await store.ledgers.update(ledger.node, (fresh) => ({
    ...fresh,
    ownConditions: claim(fresh).ownConditions,
  }));
  return trackMachine({ ledger: stored.ledger, node, now });
}
