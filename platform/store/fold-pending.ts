import { sameValue } from '../../core/equality.js';
import { isRecordOnly, type HealthEvent, type IncomingEvent } from '../../core/event.js';
import { describeFault } from '../../core/faults/describe.js';
import { suspectSignatures } from '../../core/faults/findings.js';
import { foldInSteps } from '../../core/faults/fold.js';
import { droppedOnArrival } from '../../core/faults/history.js';
import { rankUnder } from '../../core/faults/rank.js';
import { sizeOfEvent } from '../../core/faults/size.js';
import type { Node } from '../../core/kubernetes.js';
import { firstSeen, type Ledger } from '../../core/ledger.js';
import { gather } from '../../core/patterns/gather.js';
import { isEvidence } from '../../core/patterns/report.js';
import type { Policy } from '../../core/policy.js';
import { applyOverrides, needsNode, type Overriding } from '../../core/sources/overrides.js';
import { clip, listSome } from '../../core/text.js';
import { breathe } from '../breathe.js';
import { retryOnConflict } from './documents.js';
import { inFoldSpan } from './fold-span.js';
import type { ReadOptions } from './ledger-reads.js';
import type { Stored } from './ledgers.js';
import type { Store } from './store.js';
import type { OwedSignal } from './wakes.js';

/** How long other replicas leave a signal to the dispatcher that has stored it. */
const OWN_SIGNAL_MS = 3000;
/** If the breaker's pass has not come by then, the node's workflow does its work. */
const AWAIT_PASS_MS = 15_000;
/** About so much is folded before other work gets a turn. */
const SLICE_MICROSECONDS = 5000;
/** What one override may take for an event, and for each of its characters. */
const OVERRIDE_MICROSECONDS = { event: 30, character: 0.1 };

/** Called only for an override that reads the Node. Undefined if there is none. */
export type FindNode = (name: string) => Promise<Node | undefined>;

/** Tells the events that can change no ledger. */
export function idleUnder({ patterns }: Policy): (event: IncomingEvent) => boolean {
  return (event) => isRecordOnly(event) && !(patterns.length > 0 && isEvidence(event));
}

/** Brings a ledger up to date with every acknowledged event. The dispatcher's own fold then changes nothing. */
export async function foldPending(store: Store, node: string, policy: Policy, findNode: FindNode): Promise<void> {
  const events = await store.journal.pendingFor(node);
  if (events.length > 0) await foldEvents(store, node, events, policy, { findNode });
}

/** For the dispatcher, which marks the events as folded next, and sees to the signal that this returns. */
export function foldArrivals(
  store: Store,
  node: string,
  events: HealthEvent[],
  policy: Policy,
  options: ReadOptions & { findNode: FindNode },
): Promise<OwedSignal | undefined> {
  return foldEvents(store, node, events, policy, {
    dueInMs: OWN_SIGNAL_MS,
    confirm: !events.every(idleUnder(policy)),
    ...options,
  });
}

/** Folds events into their node's ledger, durably, together with the signal that the workflow is owed for them. */
async function foldEvents(
  store: Store,
  node: string,
  sent: HealthEvent[],
  policy: Policy,
  { dueInMs, confirm, ifSmall, findNode }: { dueInMs?: number; confirm?: boolean; findNode: FindNode } & ReadOptions,
): Promise<OwedSignal | undefined> {
  const corrected = async (some: HealthEvent[]): Promise<HealthEvent[]> =>
    policy.overrides.length > 0 ? overridden(some, policy, () => findNode(node)) : some;
  const events = await corrected(sent);
  async function foldInto(before: Stored): Promise<OwedSignal | undefined> {
    const gathered = await inSlices(gather(before.ledger, events, policy.patterns));
    const folded = await foldInSlices(gathered.ledger, [...events, ...(await corrected(gathered.derived))], policy);
    const { summary, fault } = changeIn(before.ledger, folded, policy);
    const ledger = fault ? withNewFault(folded) : folded;
    const timing = ledger.urgent ? ({ dueInMs: AWAIT_PASS_MS, awaitsPass: true } as const) : { dueInMs };
    const ongoing = before.ledger.episode || before.ledger.faulty ? before.trace?.parent : undefined;
    const save = (span?: string): ReturnType<Store['ledgers']['save']> =>
      store.ledgers.save(before, ledger, {
        wake: summary ? { signal: 'healthEvent', summary, span, ...timing } : undefined,
        trace: span && fault && !ongoing ? { parent: span, since: Date.now() } : undefined,
        confirm,
        isRepeat: !summary && sameValue(outlineOf(before.ledger), outlineOf(ledger)),
      });
    const { wake, revision } = await (summary ? inFoldSpan({ events: sent, fault, ongoing }, save) : save());
    if (confirm)
      store.history.addSoon(droppedOnArrival(ledger, events).map((one) => ({ node, at: Date.now(), ...one })));
    return wake && { node, revision, wake };
  }
  return retryOnConflict(() => store.ledgers.read(node, { ifSmall }).then(foldInto));
}

async function overridden(
  events: HealthEvent[],
  { overrides }: Policy,
  findNode: () => Promise<Node | undefined>,
): Promise<HealthEvent[]> {
  function* overrideEach(node: Node | undefined): Generator<number, Overriding[]> {
    const results: Overriding[] = [];
    for (const event of events) {
      results.push(applyOverrides(event, node, overrides));
      yield overrides.length * (OVERRIDE_MICROSECONDS.event + OVERRIDE_MICROSECONDS.character * sizeOfEvent(event));
    }
    return results;
  }
  const byEvents = await inSlices(overrideEach(undefined));
  const node = byEvents.some(needsNode) ? await findNode() : undefined;
  return (node ? await inSlices(overrideEach(node)) : byEvents).map(({ event }) => event);
}

function foldInSlices(ledger: Ledger, events: HealthEvent[], { quarantine }: Policy): Promise<Ledger> {
  return inSlices(foldInSteps(ledger, events, quarantine.serialEntityTypes, rankUnder(quarantine.ruleSets)));
}

/** The steps yield what each has cost, in microseconds. */
async function inSlices<Result>(steps: Generator<number, Result>): Promise<Result> {
  for (let spent = 0; ;) {
    const step = steps.next();
    if (step.done) return step.value;
    spent += step.value;
    if (spent < SLICE_MICROSECONDS) continue;
    spent = 0;
    await breathe();
  }
}

function withNewFault(ledger: Ledger): Ledger {
  if (ledger.episode) return { ...ledger, faulty: true };
  const since = ledger.faulty ? ledger.awaitsMarksSince : undefined;
  return { ...ledger, faulty: true, urgent: true, awaitsMarksSince: since ?? Date.now() };
}

/** What a repeat leaves as it is. */
function outlineOf({ faults, floors }: Ledger): unknown[] {
  return [faults.map((fault) => [fault.id, firstSeen(fault)]), floors];
}

/** The summary is empty if nothing has changed that a workflow could act on. `fault` is the first that is new. */
function changeIn(before: Ledger, after: Ledger, policy: Policy): { summary: string; fault?: HealthEvent } {
  const [was, is] = [suspectSignatures(before, policy), suspectSignatures(after, policy)];
  const remaining = new Set([...is.values()].map((fault) => fault.id));
  const faults = [...is].filter(([line]) => !was.has(line)).map(([, { event }]) => event);
  const reported = faults.map((event) => `fault: ${describeFault(event)}`);
  const cleared = [...was.values()]
    .filter(({ id }) => !remaining.has(id))
    .map(({ event }) => `clear: ${describeFault(event)}`);
  return { summary: clip(listSome([...reported, ...cleared], 3, '; '), 400), fault: faults[0] };
}
