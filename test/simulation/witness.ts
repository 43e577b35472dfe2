import { bootIdOf, isReady, type Node } from '../../core/kubernetes.js';
import { takesNodeDown } from '../../core/repair/request.js';
import type { Work } from '../../tools/simulator/world/cluster.js';
import type { World } from '../../tools/simulator/world/world.js';
import { CHECKS, isAbout, standing, type Report } from './monitors.js';
import { NODES, OPT_OUT, type Setup } from './setup.js';

export type PromiseName = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 'settles';

export class Broken extends Error {
  constructor(
    readonly promise: PromiseName,
    readonly node: string,
    what: string,
  ) {
    super(`${promise === 'settles' ? 'It does not settle' : `Promise ${promise} is broken`}: ${node} ${what}`);
  }
}

/** What has been said to Lazaret about one node name. */
class Told {
  readonly reports: Report[] = [];
  /** Faults up to this time may have been dismissed by a person. */
  dismissedUpTo = 0;
  /** By a repair, if no monitor clears them. */
  repairedUpTo = 0;
  /** The repairs that people have asked for. */
  readonly askedFor: string[] = [];
  /** A person has restarted the ladder after the order with this number. */
  forgivenUpTo = 0;
  /** The pods that a person has ordered off the node. */
  readonly condemned = new Set<string>();
  /** When that was last ordered. It also goes for pods that come later, despite the cordon. */
  forcedAt?: number;
}

/** What the checks share: the world as it is, what Lazaret was told, and since when things have been so. */
export class Witness {
  readonly told = new Map(NODES.map((node) => [node, new Told()]));
  readonly trail: { at: number; node: string; text: string }[] = [];
  private readonly looks: ((node: string) => void)[] = [];
  private readonly changed = new Set<string>();
  /** Signals that nobody could take to be still on their way: the machine has gone down, or booted, since their request. */
  private readonly outlived = new WeakSet<Work>();
  private breach?: Broken;

  constructor(
    readonly world: World,
    readonly setup: Setup,
  ) {
    const { cluster, database, clock } = world;
    cluster.on('node', (node) => this.changed.add(node)).on('stirred', (node) => this.changed.add(node));
    cluster.on('landed', (work) => !isReady(cluster.nodes.get(work.node)!) && this.outlived.add(work));
    const bootIds = new Map<Work, string>();
    cluster.on('requested', (work) => bootIds.set(work, bootIdOf(cluster.nodes.get(work.node)!)));
    cluster.on('node', (name, node) => {
      for (const [work, bootId] of bootIds)
        if (work.node === name && (!node || bootIdOf(node) !== bootId)) this.outlived.add(work);
    });
    database.on('breaker', () => this.lookAgain());
    database.on('controls', () => {
      this.lookAgain();
      for (const { until } of database.controls.silences) clock.after(until - clock.now, () => this.lookAgain());
    });
    database.on('ledger', (before, { ledger: { node, hold } }) => {
      this.changed.add(node);
      if (hold?.until && hold !== before.ledger.hold) clock.after(hold.until - clock.now, () => this.lookAgain([node]));
    });
    database.on('folded', (node) => this.changed.add(node));
  }

  get now(): number {
    return this.world.clock.now;
  }

  note(node: string, text: string): void {
    this.trail.push({ at: this.now, node, text });
  }

  /** The first breach ends the run. It is not thrown from here, where an activity could swallow it. */
  expect(holds: unknown, promise: PromiseName, node: string, what: string): void {
    if (!holds) this.breach ??= new Broken(promise, node, what);
  }

  /** Has `look` called after every step that changed something about a node. */
  watch(look: (node: string) => void): void {
    this.looks.push(look);
  }

  lookAgain(nodes = NODES): void {
    for (const node of nodes) this.changed.add(node);
  }

  afterStep(): void {
    for (const node of this.changed) for (const look of this.looks) look(node);
    this.changed.clear();
    if (this.breach) throw this.breach;
  }

  /**
   * Returns a test of whether a state has lasted from before a given time until now. Lazaret cannot know of what
   * happens after it has looked, but it has no excuse for missing what was true all along.
   */
  spell(isTrue: (node: string) => unknown): (node: string, since: number) => boolean {
    const began = new Map<string, number>();
    this.watch((node) => (isTrue(node) ? began.set(node, began.get(node) ?? this.now) : began.delete(node)));
    return (node, since) => (began.get(node) ?? Infinity) < since && !!isTrue(node);
  }

  ledger(node: string) {
    return this.world.database.stored(node).ledger;
  }

  pending(node: string) {
    return [...this.world.database.pendingFor(node).values()];
  }

  standing(node: string): Report[] {
    return standing(this.told.get(node)!.reports);
  }

  /** The standing faults of the present machine that nothing may have dismissed. */
  undisputed(node: string): Report[] {
    const { dismissedUpTo, repairedUpTo } = this.told.get(node)!;
    return this.standing(node).filter(
      ({ at, check }) => at > Math.max(dismissedUpTo, check === 'Syslog' ? repairedUpTo : 0),
    );
  }

  isSilenced(check: string): boolean {
    return this.world.database.controls.silences.some((silence) => silence.check === check && silence.until > this.now);
  }

  /** Whether anything could call for a repair: a monitor's fault, or one that Lazaret raises itself. */
  isFaulty(node: string): boolean {
    const events = [...this.ledger(node).faults.map(({ event }) => event), ...this.pending(node)];
    const counts = (report: Report) =>
      CHECKS[report.check].wants.startsWith('cordon') &&
      !this.isSilenced(report.check) &&
      events.some((event) => isAbout(event, report));
    const notReady = this.world.cluster.nodes.get(node)?.status?.conditions?.[0]?.status !== 'True';
    const watchesReady = this.setup.policy.conditions.length > 0;
    return (
      this.standing(node).some(counts) ||
      events.some(({ agent }) => agent === 'lazaret' || agent === 'lazaret-patterns') ||
      (notReady && watchesReady)
    );
  }

  isHandsOff(node: string): boolean {
    return this.world.policy.dryRun || this.world.cluster.nodes.get(node)?.metadata.labels?.[OPT_OUT] === 'false';
  }

  /** A request's object may be gone, or have ended, while the cloud still acts on its signal. */
  repairsUnderWay(): Work[] {
    const { requests, signals } = this.world.cluster;
    const open = [...requests.values()].filter(({ phase }) => phase === 'Pending' || phase === 'Running');
    const unsent = open.filter((work) => work.effect && !(work.ran && takesNodeDown(work)));
    return [...unsent, ...[...signals].filter((work) => !this.outlived.has(work))];
  }
}

export function isOurs(node: Node | undefined): boolean {
  return node?.metadata.annotations?.['lazaret.dev/marks'] !== undefined;
}
