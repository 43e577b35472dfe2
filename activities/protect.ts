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
import { isMarked } from '../core/marks/record.js';
import { REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import type { Snapshot } from '../core/situation.js';
import { withDeadline } from '../platform/deadline.js';
import { nodePath } from '../platform/kube/paths.js';
import { promptly, type Pause } from '../platform/promptly.js';
import type { Stored, Urgent } from '../platform/store/ledgers.js';
import { takeTurn } from './breaker.js';
import type { Context } from './context.js';
import { putOnMarks, withMarkingLease } from './marks.js';
import { planFrom } from './plan-step.js';
import { inMarkSpan } from './spans.js';
import { setAside } from './strangers.js';

const BATCH_SIZE = 200;
/** So many names that the Node cache lacks are looked up, since a Node may be newer than the cache. */
const STRANGERS_PER_BATCH = 20;
/** A larger ledger would slow the whole batch, and is left to its workflow. */
const MAX_LEDGER_BYTES = 100_000;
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
  const isKnown = ({ node }: Urgent): boolean => context.nodes.objects.has(node);
  const urgent = await store.ledgers.urgent();
  const strangers = urgent.filter((one) => !isKnown(one));
  const batch = [...urgent.filter(isKnown), ...strangers.slice(0, STRANGERS_PER_BATCH)].slice(0, BATCH_SIZE);

  const { read, notFound } = await readNodes(pass, batch);
  const leased = await openEpisodes(pass, read);
  const { answered, outlook } = await askPermits(pass, leased);
  const marked = await mark(pass, answered);

  const found = new Set(read.map(({ stored }) => stored.ledger.node));
  const unknown = strangers.filter(({ node }) => !found.has(node));
  // While some are being set aside, the others stay urgent for their turn.
  const absent = new Set((await setAside(context, unknown, notFound)) ? namesOf(unknown) : []);
  const others = namesOf(batch).filter((node) => !marked.has(node) && !absent.has(node));
  await store.ledgers.endUrgency(others);
  // Workflows that start now would only slow the cordons that are still to come.
  const waiting = await store.ledgers.urgent();
  await store.wakes.bringForward(waiting.some(isKnown) ? others : 'those it has tried');
  return { tried: batch.length, marked: marked.size, anyUrgent: waiting.length > 0, ...outlook };
}

function namesOf(urgent: Urgent[]): string[] {
  return urgent.map(({ node }) => node);
}

/** Afresh, since a cached Node may be its predecessor. */
async function readNodes(pass: Pass, batch: Urgent[]): Promise<{ read: Candidate[]; notFound: Stored[] }> {
  const { kube, store, policy, pause } = pass;
  const small = namesOf(batch.filter(({ bytes }) => bytes <= MAX_LEDGER_BYTES));
  const ledgers = (await Promise.all(small.map((node) => store.ledgers.read(node)))).filter(
    ({ ledger }) => ledger.urgent && !ledger.episode,
  );
  const now = Date.now();
  const unwanted = new AbortController();
  setMaxListeners(0, unwanted.signal);
  const reads = ledgers.map(
    async ({ ledger }) => (await kube.find<Node>(nodePath(ledger.node), { signal: unwanted.signal })) ?? null,
  );
  const answers = promptly(reads, PATIENCE_MS, pause).finally(() => unwanted.abort());
  const [nodes, controls] = await Promise.all([answers, store.fleet.controls()]);
  const shared = { policy: policy(), controls, breaker: { permits: [] }, now };
  const read = ledgers.flatMap((stored, index) => {
    const node = nodes[index];
    // Marks with no episode may be all that a restored database has left to go by. The workflow looks for that first.
    return node && !isMarked(node) ? [{ stored, snapshot: { ...shared, node } }] : [];
  });
  return { read, notFound: ledgers.filter((_stored, index) => nodes[index] === null) };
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
    const { node } = stored.ledger;
    return inMarkSpan(pass.store, node, () => putOnMarks({ ...pass, node }, situation, snapshot.node, step.patch));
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
