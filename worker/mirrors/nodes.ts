import PQueue from 'p-queue';
import type { Context } from '../../activities/context.js';
import type { Node } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { conditionChanges, conditionEntry, reportedEvents } from '../../core/marks/conditions.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { relabelPatch } from '../../core/marks/patch.js';
import { lastRepair } from '../../core/repair/order.js';
import { waitText, type Status } from '../../core/status.js';
import { reasonToStandAside } from '../../core/steps/stand-aside.js';
import { shownStatus } from '../../core/view.js';
import { KubeError } from '../../kube/errors.js';
import { recordEvent, type Notice } from '../../kube/events.js';
import { nodePath } from '../../kube/paths.js';
import { failureLog } from '../../telemetry/repeat.js';

const PAGE_SIZE = 100;
const CONCURRENCY = 4;
const BURST_SIZE = 20;
const MAX_FAULT_EVENTS = 10;

const report = failureLog('node mirror');

/** Shows ledgers on their Nodes: the state label, a condition per check, and Events. It is off the workflows' path. */
export async function mirrorNodes(context: Context): Promise<void> {
  const { ledgers } = context.store;
  const page = await ledgers.unmirrored(PAGE_SIZE);
  if (page.length === 0) return;
  // In a burst, cordons come first.
  const share = (await ledgers.countUrgent()) >= BURST_SIZE ? page.slice(0, 1) : page;
  await new PQueue({ concurrency: CONCURRENCY }).addAll(
    share.map(({ node, token }) => async () => {
      try {
        await mirrorNode(context, node);
      } catch (error) {
        const kubeError = error instanceof KubeError ? error : undefined;
        if (kubeError?.code !== 409) report(error);
        if (!kubeError?.lasting) return;
      }
      await ledgers.markMirrored(node, token);
    }),
  );
}

async function mirrorNode(context: Context, name: string): Promise<void> {
  const { kube, store } = context;
  const policy = context.policy();
  let node = await kube.find<Node>(nodePath(name));
  if (!node || reasonToStandAside(node, policy)) return;
  const { ledger } = await store.ledgers.read(name);
  if (ledger.machine && ledger.machine.uid !== node.metadata.uid) return;
  const now = Date.now();
  const status = ledger.status && shownStatus(ledger, now);

  const relabel = status && relabelPatch(node, NVSENTINEL.stateLabel, stateLabel(ledger, status));
  if (relabel) node = await kube.patch<Node>(nodePath(name), relabel);
  const conditions = conditionChanges(
    node,
    ledger.faults,
    policy.conditions.map(({ type }) => type),
    now,
  );
  if (conditions.length > 0) {
    await kube.patchByKey(`${nodePath(name)}/status`, {
      metadata: { resourceVersion: node.metadata.resourceVersion },
      status: { conditions },
    });
  }
  for (const notice of noticesFor(ledger, status)) await recordEvent(kube, 'Node', node, notice);
}

/** The nearest of NVSentinel's states. */
function stateLabel(ledger: Ledger, { phase }: Status): string {
  const blocked = ledger.episode?.drain?.report?.blockers.length;
  if (phase === 'needs-attention') return blocked ? 'draining' : 'remediation-failed';
  if (phase === 'draining' || phase === 'remediating') return phase;
  if (lastRepair(ledger)?.state === 'succeeded') return 'remediation-succeeded';
  return blocked === 0 ? 'drain-succeeded' : 'quarantined';
}

function noticesFor({ faults, episode, lastEpisode }: Ledger, status: Status | undefined): Notice[] {
  const minor = faults.filter(({ event }) => !event.isFatal).slice(0, MAX_FAULT_EVENTS);
  const notices = minor.flatMap((fault) =>
    reportedEvents([fault]).map((event): Notice => {
      const occasion = `${fault.id} ${fault.sightings[0]}`;
      return { type: 'Warning', reason: `${event.checkName}IsNotHealthy`, message: conditionEntry(event), occasion };
    }),
  );
  if (status) {
    const type = status.phase === 'held' || status.phase === 'needs-attention' ? 'Warning' : 'Normal';
    const message = `Waiting for ${waitText(status)}`;
    notices.push({
      type,
      reason: reasonFor(status.phase),
      message,
      occasion: `${episode?.number} ${status.waitingFor}`,
    });
  } else if (!episode && lastEpisode && Date.now() - lastEpisode.endedAt < 60_000) {
    const { number, outcome } = lastEpisode;
    notices.push({
      type: 'Normal',
      reason: reasonFor(outcome),
      message: `Episode ${number} ended: ${outcome}`,
      occasion: String(number),
    });
  }
  return notices;
}

/** `needs-attention` becomes `LazaretNeedsAttention`. */
function reasonFor(name: string): string {
  return `Lazaret${name.replace(/(?:^|-)(\w)/g, (_match, letter: string) => letter.toUpperCase())}`;
}
