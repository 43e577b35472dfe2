/**
 * The breaker's pass: it marks many newly faulty nodes at once, before their workflows start. It only saves time.
 * It tries each node once, and leaves whatever it has not done to that node's workflow.
 */
import { setMaxListeners } from 'node:events';
import type { Outlook } from '../contract/activities.js';
import type { PassResult } from '../contract/breaker.js';
import { withStatus } from '../core/decision.js';
import type { Node } from '../core/kubernetes.js';
import { withEpisode } from '../core/ledger.js';
import { permitRequestFor } from '../core/limits/breaker-state.js';
import { REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import type { Snapshot } from '../core/situation.js';
import { withDeadline } from '../platform/deadline.js';
import { nodePath } from '../platform/kube/paths.js';
import { promptly, type Pause } from '../platform/promptly.js';
import type { Stored } from '../platform/store/ledgers.js';
import { takeTurn } from './breaker.js';
import type { Context } from './context.js';
import { putOnMarks, withMarkingLease } from './marks.js';
import { planFrom } from './plan-step.js';

const BATCH_SIZE = 200;
/** How long the pass waits while no Node answers. Those that have not answered are then left to their workflows. */
const PATIENCE_MS = 500;

interface Pass extends Context {
  /** It starts before any marking lease does, so no patch can outlast one. */
  signal: AbortSignal;
  pause?: Pause;
}

/** A node, as far as the pass has got with it. */
interface Candidate {
  stored: Stored;
  snapshot: Omit<Snapshot, 'ledger'> & { node: Node };
  needsPermit?: boolean;
}

export async function protect(context: Context, pause?: Pause): Promise<PassResult & Partial<Outlook>> {
  const { store } = context;
  const pass = { ...context, pause, signal: withDeadline(new AbortController().signal, REQUEST_DEADLINE_MS) };
  const urgent = await store.ledgers.urgent(BATCH_SIZE, context.nodes.objects);

  const read = await readNodes(pass, urgent);
  const leased = await openEpisodes(pass, read);
  const { answered, outlook } = await askPermits(pass, leased);
  const marked = await mark(pass, answered);

  const others = urgent.map(({ ledger }) => ledger.node).filter((node) => !marked.has(node));
  await store.ledgers.endUrgency(others);
  // Workflows that start now would only slow the cordons that are still to come.
  const anyUrgent = await store.ledgers.anyUrgent();
  await store.wakes.bringForward(anyUrgent ? others : undefined);
  return { tried: urgent.length, marked: marked.size, anyUrgent, ...outlook };
}

/** Afresh, since a cached Node may be its predecessor. */
async function readNodes({ kube, store, policy, pause }: Pass, urgent: Stored[]): Promise<Candidate[]> {
  const now = Date.now();
  const unwanted = new AbortController();
  setMaxListeners(0, unwanted.signal);
  const reads = urgent.map(({ ledger }) => kube.find<Node>(nodePath(ledger.node), { signal: unwanted.signal }));
  const answers = promptly(reads, PATIENCE_MS, pause).finally(() => unwanted.abort());
  const [nodes, controls] = await Promise.all([answers, store.fleet.controls()]);
  const shared = { policy: policy(), controls, breaker: { permits: [] }, now };
  return urgent.flatMap((stored, index) => {
    const node = nodes[index];
    return node && !stored.ledger.episode ? [{ stored, snapshot: { ...shared, node } }] : [];
  });
}

/** Stores the episodes of those that are due marks, each with its marking lease. The saves share one bulk write. */
async function openEpisodes({ store }: Pass, candidates: Candidate[]): Promise<Candidate[]> {
  const saves = candidates.map(async ({ stored, snapshot }) => {
    const { situation, step, save } = planFrom(store, stored, snapshot);
    const needsPermit = step.kind === 'askPermit' && step.gate === 'quarantine';
    if (!needsPermit && step.kind !== 'quarantine') return undefined;
    const ledger = withMarkingLease(withStatus(situation.ledger, step, undefined, situation.now), snapshot.node);
    return { stored: await save(ledger, { overRepeats: true }), snapshot, needsPermit };
  });
  return (await Promise.allSettled(saves)).flatMap((saved) => (saved.status === 'fulfilled' && saved.value) || []);
}

async function askPermits(pass: Pass, leased: Candidate[]): Promise<{ answered: Candidate[]; outlook?: Outlook }> {
  if (leased.length === 0 || pass.signal.aborted) return { answered: [] };
  const asking = leased.filter(({ needsPermit }) => needsPermit);
  const requests = asking.flatMap(({ stored }) => permitRequestFor(stored.ledger, 'quarantine') ?? []);
  // Even with no request, since marks that come before the breaker has any state would trip it.
  const { state, result } = await takeTurn(pass, { requests });
  const answered = leased.map(({ stored, snapshot }) => {
    const permits = state.permits.filter(({ node }) => node === stored.ledger.node);
    return { stored, snapshot: { ...snapshot, breaker: { trip: state.trip, permits } } };
  });
  return { answered, outlook: { anyWaiting: result.anyWaiting, details: result.details } };
}

/** Patches those that may pass, and writes down how it went. Returns the names of those that have their marks. */
async function mark(pass: Pass, candidates: Candidate[]): Promise<Set<string>> {
  const patches = candidates.map(async ({ stored, snapshot }) => {
    const { situation, step } = planFrom(pass.store, stored, snapshot);
    if (step.kind !== 'quarantine') return 'refused';
    return putOnMarks({ ...pass, node: stored.ledger.node }, situation, snapshot.node, step.patch);
  });
  const results = await promptly(patches, PATIENCE_MS, pass.pause);

  const marked = new Set<string>();
  const notes = candidates.map(async ({ stored, snapshot }, index) => {
    const result = results[index];
    if (!result) return;
    if (result !== 'refused') marked.add(stored.ledger.node);
    const node = result === 'refused' ? snapshot.node : result;
    const { situation, step, save } = planFrom(pass.store, stored, { ...snapshot, node, now: Date.now() });
    const ledger = withStatus(situation.ledger, step, undefined, situation.now);
    await save(result === 'refused' ? withEpisode(ledger, { marking: undefined }) : ledger, { overRepeats: true });
  });
  await Promise.allSettled(notes);
  return marked;
}
