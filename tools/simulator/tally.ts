import { installedGpusOf } from '../../core/kubernetes.js';
import type { BreakerState } from '../../core/limits/breaker-state.js';
import { refusalBy, type Refusal } from '../../core/reasons/limits.js';
import { isKeptAsOffender } from '../../core/recovery/past.js';
import { reportOn } from '../../core/report/compute.js';
import { sum } from '../../core/report/periods.js';
import { recordSoFar } from '../../core/report/recording.js';
import { CURED_AFTER_MS, type Report } from '../../core/report/report.js';
import { Gauge } from './gauge.js';
import { DAY_MS } from './trace.js';
import type { World } from './world/world.js';

export interface Figures {
  days: number;
  nodeHours: {
    /** Cordoned, or being replaced. */
    lost: number;
    /** The part of that in which the node needed a person. */
    needingAttention: number;
    faulty: number;
    faultyInService: number;
  };
  mostOutOfService: number;
  cordons: number;
  repairs: number;
  repairsByAction: Record<string, number>;
  holds: number;
  /** Longest first. */
  holdsByLimit: { limit: string; holds: number; nodeHours: number }[];
  trips: { day: number; reason: string }[];
  outOfServiceAtEnd: number;
  /** How often a node was kept out for its past. */
  probations: number;
  repeatOffenders: number;
  /** What `lazaret report --by fault` would say of the whole run. */
  report: Report;
}

/** The most nodes in each state, for equal parts of the run. */
export type Plot = Record<'outOfService' | 'faulty' | 'held', number[]>;

const PLOT_POINTS = 880;

/** Watches a world, and adds up what happens in it. */
export class Tally {
  private readonly start: number;
  private readonly gauges: Record<'out' | 'faulty' | 'exposed' | 'needy' | 'held' | 'onProbation' | 'offending', Gauge>;
  private readonly byLimit = new Map<string, Gauge>();
  private readonly repairs = new Map<string, number>();
  private readonly trips: Figures['trips'] = [];

  constructor(private readonly world: World) {
    const { clock, cluster, database } = world;
    const gauge = (): Gauge => new Gauge(clock);
    this.start = clock.now;
    this.gauges = {
      out: gauge(),
      faulty: gauge(),
      exposed: gauge(),
      needy: gauge(),
      held: gauge(),
      onProbation: gauge(),
      offending: gauge(),
    };
    cluster.on('node', (name) => this.look(name));
    cluster.on(
      'requested',
      ({ action, effect }) => effect && this.repairs.set(action, (this.repairs.get(action) ?? 0) + 1),
    );
    database.on('ledger', (_before, { ledger }) => this.look(ledger.node));
    database.on('breaker', (before, after) => {
      if (after.trip && !before?.trip) this.trips.push({ day: this.days(), reason: after.trip.reason });
      this.countHolds(after);
    });
  }

  setFaulty(node: string, faulty: boolean): void {
    this.gauges.faulty.set(node, faulty);
    this.look(node);
  }

  figures(): Figures {
    const { out, faulty, exposed, needy, held, onProbation, offending } = this.gauges;
    const limits = [...this.byLimit].map(([limit, gauge]) => ({
      limit,
      holds: gauge.entries,
      nodeHours: gauge.nodeHours(),
    }));
    return {
      days: this.days(),
      nodeHours: {
        lost: out.nodeHours(),
        needingAttention: needy.nodeHours(),
        faulty: faulty.nodeHours(),
        faultyInService: exposed.nodeHours(),
      },
      mostOutOfService: Math.max(...out.peaks(this.start, 1)),
      cordons: out.entries,
      repairs: [...this.repairs.values()].reduce((sum, count) => sum + count, 0),
      repairsByAction: Object.fromEntries(this.repairs),
      holds: held.entries,
      holdsByLimit: limits.sort((a, b) => b.nodeHours - a.nodeHours),
      trips: this.trips,
      outOfServiceAtEnd: out.members.size,
      probations: onProbation.entries,
      repeatOffenders: offending.entries,
      report: this.report(),
    };
  }

  plot(): Plot {
    const peaks = (name: keyof Tally['gauges']): number[] => this.gauges[name].peaks(this.start, PLOT_POINTS);
    return { outOfService: peaks('out'), faulty: peaks('faulty'), held: peaks('held') };
  }

  private report(): Report {
    const { clock, cluster, database } = this.world;
    const { now } = clock;
    const open = [...database.ledgers.values()].flatMap(({ ledger }) => recordSoFar(ledger, now) ?? []);
    const records = [...database.records.values(), ...open].sort((a, b) => a.openedAt - b.openedAt);
    const nodes = [...cluster.nodes.values()];
    const size = { at: this.start, nodes: nodes.length, gpus: sum(nodes, installedGpusOf) };
    return reportOn(records, [size], { since: this.start, until: now, by: 'fault', curedAfter: CURED_AFTER_MS, now });
  }

  private look(name: string): void {
    const { out, faulty, exposed, needy, onProbation, offending } = this.gauges;
    const node = this.world.cluster.nodes.get(name);
    const isOut = !node || !!node.spec.unschedulable;
    out.set(name, isOut);
    exposed.set(name, !isOut && faulty.members.has(name));
    const { status } = this.world.database.stored(name).ledger;
    needy.set(name, isOut && status?.phase === 'needs-attention');
    onProbation.set(name, status?.reason?.code === 'probation');
    offending.set(name, isKeptAsOffender({ status }));
  }

  private countHolds({ permits }: BreakerState): void {
    const waiting = new Map(permits.flatMap(({ node, refusal }) => (refusal ? [[node, limitOf(refusal)]] : [])));
    for (const limit of waiting.values())
      if (!this.byLimit.has(limit)) this.byLimit.set(limit, new Gauge(this.world.clock));
    for (const node of new Set([...this.gauges.held.members, ...waiting.keys()])) {
      this.gauges.held.set(node, waiting.has(node));
      for (const [limit, gauge] of this.byLimit) gauge.set(node, waiting.get(node) === limit);
    }
  }

  private days(): number {
    return Math.round(((this.world.clock.now - this.start) / DAY_MS) * 100) / 100;
  }
}

/** All groups of a budget count as one limit. */
function limitOf({ limit, reason }: Refusal): string {
  return reason?.code === 'budget' ? refusalBy({ ...reason, where: '' }).limit : limit;
}
