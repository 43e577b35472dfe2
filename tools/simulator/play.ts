import { release } from '../../core/commands.js';
import type { StringMap } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import type { Trip } from '../../core/limits/breaker-state.js';
import type { Policy } from '../../core/policy.js';
import { isKeptAsOffender } from '../../core/recovery/past.js';
import { latest, NEVER, nextStamp, stampAt, type Stamp } from '../../core/stamp.js';
import { digest } from '../../core/text.js';
import { caveats, fleetOf, type Assumptions } from './assumptions.js';
import { Tally, type Figures, type Plot } from './tally.js';
import { DAY_MS, eventFor, noteOnEnds, type Trace, type TraceEntry } from './trace.js';
import { Clock } from './world/clock.js';
import type { Fate, Work } from './world/cluster.js';
import { PERFECT_NETWORK } from './world/network.js';
import { World } from './world/world.js';

export interface Result extends Figures {
  faults: number;
  unmatchedEnds: number;
  assumptions: Assumptions;
  caveats: string[];
}

/** A Monday, which matters to maintenance windows. */
const START = Date.parse('2024-01-01T00:00:00Z');
const WARM_UP_MS = 1000;

/** What the config would have done with the trace, from its first fault until a day after its last entry. */
export async function play(
  trace: Trace,
  policy: Policy,
  assumptions: Assumptions,
): Promise<{ result: Result; plot: Plot }> {
  const labels = fleetOf(trace, assumptions);
  const fleet = new TracedFleet({ ...policy, dryRun: false, enforceSelector: '' }, labels, assumptions);
  const figures = await fleet.play(trace.entries);
  const idle =
    figures.cordons === 0
      ? ['No node was cordoned; lazaret config explain shows why an event matches no rule set.']
      : [];
  return {
    result: {
      faults: trace.faults,
      unmatchedEnds: trace.unmatchedEnds.length,
      ...figures,
      assumptions,
      caveats: [...noteOnEnds(trace), ...caveats(policy, labels), ...idle],
    },
    plot: fleet.tally.plot(),
  };
}

/** Plays the monitors, the hardware, the jobs and the person on call. */
class TracedFleet {
  readonly tally: Tally;
  private readonly clock = new Clock(START);
  private readonly world: World;
  private readonly faults = new Map<string, TraceEntry[]>();
  private lastStamp: Stamp = NEVER;

  constructor(
    policy: Policy,
    private readonly labels: Map<string, StringMap>,
    private readonly assumptions: Assumptions,
  ) {
    const { clock } = this;
    const fateOf = (work: Work): Fate => ({
      startsAfter: 0,
      takes: assumptions.repairTime,
      succeeds: true,
      onFinish: () => work.effect && this.afterRepair(work),
    });
    this.world = new World(policy, { clock, network: PERFECT_NETWORK, fateOf, leastWaitWhileHeld: DAY_MS });
    this.tally = new Tally(this.world);
    this.world.database.on('breaker', (before, { trip }) => trip && !before?.trip && this.resetLater(trip));
    this.world.database.on('ledger', (before, { ledger }) => {
      if (isKeptAsOffender(ledger) && !isKeptAsOffender(before.ledger)) this.letBackLater(ledger);
    });
  }

  async play(entries: TraceEntry[]): Promise<Figures> {
    const { clock, world } = this;
    for (const [name, labels] of this.labels) world.cluster.addNode(name, labels);
    for (const entry of entries) {
      await clock.run(START + WARM_UP_MS + entry.at - clock.now);
      clock.after(0, () =>
        entry.starts ? this.begin(entry) : this.end(entry.node, (fault) => isSameKind(fault, entry)),
      );
    }
    await clock.run(DAY_MS);
    return this.tally.figures();
  }

  private begin(fault: TraceEntry): void {
    const { cluster } = this.world;
    const { node } = fault;
    const { jobTime } = this.assumptions;
    if (jobTime > 0 && !cluster.nodes.get(node)?.spec.unschedulable) {
      const job = cluster.addPod(node, 'Job');
      this.clock.after(jobTime, () => cluster.patchPod(job, null));
    }
    const others = this.faults.get(node)?.filter((other) => !isSameKind(other, fault)) ?? [];
    this.faults.set(node, [...others, fault]);
    this.report(fault);
  }

  private end(node: string, isOver: (fault: TraceEntry) => boolean): void {
    const faults = this.faults.get(node) ?? [];
    this.faults.set(
      node,
      faults.filter((fault) => !isOver(fault)),
    );
    for (const fault of faults.filter(isOver)) this.report({ ...fault, starts: false });
  }

  private report(entry: TraceEntry): void {
    this.lastStamp = latest([stampAt(this.clock.now), this.lastStamp && nextStamp(this.lastStamp)]);
    this.world.send(eventFor(entry, this.lastStamp));
    this.tally.setFaulty(entry.node, !!this.faults.get(entry.node)?.length);
  }

  private afterRepair({ node, effect }: Work): void {
    if (effect === 'replace') this.world.cluster.addNode(node, this.labels.get(node) ?? {});
    this.end(node, (fault) => effect === 'replace' || percentileOf(fault) < this.assumptions.cures);
  }

  private letBackLater({ node, episode }: Ledger): void {
    this.clock.after(this.assumptions.reviewAfter, async () => {
      if (this.world.database.stored(node).ledger.episode?.clearSince !== episode?.clearSince) return;
      const wake = { signal: 'wake', summary: 'reviewed' } as const;
      await this.world.attempt(({ store }) => store.ledgers.update(node, (ledger) => release(ledger, []), { wake }));
    });
  }

  private resetLater(trip: Trip): void {
    this.clock.after(this.assumptions.resetAfter, () => {
      const reset = {
        kind: 'reset',
        dismissHeld: false,
        by: 'on call',
        at: this.clock.now,
        reason: trip.reason,
      } as const;
      return this.world.breaker.obey(reset);
    });
  }
}

function isSameKind(a: TraceEntry, b: TraceEntry): boolean {
  return a.componentClass === b.componentClass && a.description === b.description;
}

/** Fixed for each fault, so that two configs are compared on the same curable faults. */
function percentileOf({ node, at, description }: TraceEntry): number {
  return (parseInt(digest(`${node} ${at} ${description}`, 8), 16) / 2 ** 32) * 100;
}
