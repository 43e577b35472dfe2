import * as commands from '../core/commands.js';
import { describeSilence, isFrom, type FaultFilter } from '../core/controls.js';
import { timeText } from '../core/duration.js';
import type { HistoryEntry } from '../core/history.js';
import { isHeldByIncident, letGo } from '../core/incidents/symptoms.js';
import { lastSeen, type Fault, type Ledger } from '../core/ledger.js';
import { asItsEvidence } from '../core/patterns/derived.js';
import { because } from '../core/reasons/words.js';
import { abandonRequest, overruleRepair } from '../core/repair/overrule.js';
import { noteAct } from '../core/report/notes.js';
import { isNodeName } from '../core/selector.js';
import { clip } from '../core/text.js';
import { viewOf, type NodeView } from '../core/view.js';
import { readPlaces, withPlaces } from '../platform/store/places.js';
import type { Store } from '../platform/store/store.js';
import { expiryOf } from './expiry.js';

/** The reports of a node that a person has been shown. */
export interface Seen {
  node: string;
  faults: commands.SeenFault[];
}

/** What a release would do. Applying it dismisses only the faults shown, so a later one is not lost. */
export interface ReleasePlan {
  nodes: NodeView[];
  /** Nodes that a release leaves alone, each with the reason. */
  skipped: { node: string; why: string }[];
  seen: Seen[];
  /** Those of the nodes that are verified before they return. */
  repeatOffenders: string[];
  apply(reason: string): Promise<void>;
}

/** What an operator can see of single nodes, and do to them. */
export class Nodes {
  constructor(
    private readonly store: Store,
    private readonly by: string,
  ) {}

  async status(node: string): Promise<NodeView> {
    const ledger = await this.read(node);
    const [placed = ledger] = await this.placed([ledger]);
    return viewOf(placed, Date.now());
  }

  /** Every node that is not healthy, by name. */
  async open(): Promise<NodeView[]> {
    return this.views(await this.store.ledgers.open());
  }

  /** The nodes with a fault that fits any of the filters, by name. Silenced faults and warnings fit too. */
  async withFaults(filters: FaultFilter[]): Promise<NodeView[]> {
    return this.views(await this.store.ledgers.withFaults(filters));
  }

  /** The latest entries for the node and for the whole fleet, oldest first. */
  async history(node: string, limit = 200): Promise<HistoryEntry[]> {
    const { history, maintenanceNodes } = this.store;
    return history.of(node, limit, await maintenanceNodes.having(checked(node), await history.maintenanceIds()));
  }

  /** Tries a failed or backed-off step again now. With `inBulk`, a node that a restore has left in doubt stays so. */
  retry(node: string, { resetAttempts = false, inBulk = false, reason = '' } = {}): Promise<void> {
    const change = (ledger: Ledger): Ledger => {
      const retried = commands.retry(requireOpen(ledger), resetAttempts, Date.now());
      if (inBulk) return retried;
      return commands.vouch(isHeldByIncident(ledger) ? letGo(retried) : commands.riskLifelines(retried), Date.now());
    };
    const what = resetAttempts ? 'retry from the first rung' : 'retry';
    return this.command(node, reason ? `${what}: ${reason}` : what, change, 'retry');
  }

  /** What keeps the node from its repair until a person retries this very node. */
  async blockOn(node: string): Promise<'incident' | 'restore' | 'risk to Lazaret itself' | undefined> {
    const ledger = await this.read(node);
    if (isHeldByIncident(ledger)) return 'incident';
    if (commands.isHeldByLifeline(ledger)) return 'risk to Lazaret itself';
    return ['kept-after-restore', 'older-than-restore'].includes(ledger.status?.reason?.code ?? '')
      ? 'restore'
      : undefined;
  }

  /** Lets a member of this incident go on to its own repair. */
  letGo(node: string, incident: string, reason: string): Promise<void> {
    return this.command(node, `repair despite the incident ${incident}: ${reason}`, letGo);
  }

  /** With `only`, the nodes' other faults and their planned work stay. */
  async planRelease(names: string[], only?: FaultFilter): Promise<ReleasePlan> {
    const ledgers = await Promise.all(names.map((name) => this.read(name)));
    const releasable = ledgers.filter((ledger) => !reasonNotToRelease(ledger, only));
    const seen = releasable.map((ledger) => ({
      node: ledger.node,
      faults: faultsFrom(ledger, only).map((fault) => ({ id: fault.id, lastSeen: lastSeen(fault) })),
    }));
    return {
      nodes: releasable.map((ledger) => viewOf(ledger, Date.now())),
      skipped: ledgers.flatMap((ledger) => {
        const why = reasonNotToRelease(ledger, only);
        return why ? [{ node: ledger.node, why }] : [];
      }),
      seen,
      repeatOffenders: releasable.filter(({ episode }) => episode?.offences).map(({ node }) => node),
      apply: (reason) => this.release(seen, reason, only),
    };
  }

  async release(seen: Seen[], reason: string, only?: FaultFilter): Promise<void> {
    const text = `release${only ? ` of ${describeSilence(only)}` : ''}: ${reason}`;
    for (const { node, faults } of seen) {
      await this.command(node, text, (ledger) => {
        const dismissed = commands.dismissAsSeen(ledger, faults);
        return only && ledger.planned ? dismissed : commands.release(dismissed, []);
      });
    }
  }

  /**
   * Keeps the node out of service and unrepaired, until `unhold` or for `duration` milliseconds.
   * With `drain` it is also drained, within the limits, and the hold passes on to a new Node of the same name.
   */
  async hold(node: string, ticket: string, duration?: number, { drain = false } = {}): Promise<void> {
    const at = Date.now();
    const until = duration === undefined ? undefined : expiryOf('hold', at, duration);
    const end = until === undefined ? '' : ` until ${timeText(until)}`;
    const terms = { ticket, by: this.by, at, until, ...(drain && { drain }) };
    const text = `${drain ? 'hold and drain' : 'hold'} for ticket ${ticket}${end}`;
    return this.command(node, text, (ledger) => commands.hold(ledger, terms));
  }

  /** With `verify` the hold lasts until the machine is up, and the node is verified before its release. */
  unhold(node: string, reason = '', { verify = false } = {}): Promise<void> {
    return this.command(node, `${verify ? 'unhold and verify' : 'unhold'}${because(reason)}`, (ledger) => {
      if (!ledger.hold) throw new Error(`${node} is not on hold`);
      return verify ? commands.liftHold(ledger, Date.now()) : commands.hold(ledger, undefined);
    });
  }

  /** Ends a waiting drain by deleting its pods. */
  forceDrain(node: string, reason: string): Promise<void> {
    return this.command(node, `forced drain: ${reason}`, (ledger) => {
      if (!commands.isDraining(ledger)) throw new Error(`${node} is not being drained; see lazaret status ${node}`);
      return commands.forceDrain(ledger, Date.now());
    });
  }

  /**
   * Takes the node through quarantine, drain and `action`, which names an action or a ladder of the config.
   * With `now`, a repair that is under way is withdrawn for it.
   */
  repair(node: string, action: string, reason: string, { now = false } = {}): Promise<void> {
    return this.command(node, `repair ${now ? 'now ' : ''}with ${action}: ${reason}`, (ledger) => {
      if (ledger.hold) throw new Error(onHold(ledger));
      const asked = commands.requestRepair(ledger, action, { by: this.by, at: Date.now(), reason });
      return now ? overruleRepair(asked, this.by) : asked;
    });
  }

  /** Takes back what `repair` has asked for. A repair that has begun is still followed to its end. */
  cancelRepair(node: string, reason = ''): Promise<void> {
    return this.command(node, `repair cancelled${because(reason)}`, commands.cancelRepair);
  }

  /** Stops waiting for a request whose provider will not answer. */
  abandon(node: string, reason: string): Promise<void> {
    const change = (ledger: Ledger): Ledger => abandonRequest(ledger, this.by, Date.now());
    return this.command(node, `abandon the request: ${reason}`, change, 'retry');
  }

  private async views(ledgers: Ledger[]): Promise<NodeView[]> {
    return (await this.placed(ledgers)).map((ledger) => viewOf(ledger, Date.now()));
  }

  private placed(ledgers: Ledger[]): Promise<Ledger[]> {
    return withPlaces(ledgers, () => readPlaces(this.store.fleet));
  }

  private async read(node: string): Promise<Ledger> {
    return (await this.store.ledgers.read(checked(node))).ledger;
  }

  private async command(
    node: string,
    text: string,
    change: (ledger: Ledger) => Ledger,
    signal: 'wake' | 'retry' = 'wake',
  ): Promise<void> {
    const { by } = this;
    const at = Date.now();
    const wake = { signal, summary: clip(`${by}: ${text}`, 400) };
    const noted = (ledger: Ledger): Ledger => noteAct(change(ledger), { at, by, what: text });
    const { ledger } = await this.store.ledgers.update(checked(node), noted, { wake });
    await this.store.history.add({ node, at, kind: 'operator', by, text, episode: ledger.episode?.number });
  }
}

/** A misspelt name would get a ledger of its own, and a command that no node ever follows. */
export function checked(node: string): string {
  if (typeof node === 'string' && isNodeName(node)) return node;
  throw new Error(`${clip(String(JSON.stringify(node)), 80)} is not a valid node name`);
}

function isOpen(ledger: Ledger): boolean {
  return viewOf(ledger, Date.now()).phase !== 'healthy';
}

function requireOpen(ledger: Ledger): Ledger {
  if (isOpen(ledger)) return ledger;
  throw new Error(`${ledger.node} has no open episode; lazaret status lists the nodes that do`);
}

function faultsFrom({ faults }: Ledger, only: FaultFilter = {}): Fault[] {
  return faults.filter(({ event }) => isFrom(only, event) || isFrom(only, asItsEvidence(event)));
}

function reasonNotToRelease(ledger: Ledger, only: FaultFilter | undefined): string | undefined {
  if (ledger.hold) return onHold(ledger);
  if (only && faultsFrom(ledger, only).length === 0)
    return `${ledger.node} has no such fault; see lazaret status ${ledger.node}`;
  return isOpen(ledger) || ledger.faults.length > 0 ? undefined : `${ledger.node} has no fault and no open episode`;
}

function onHold({ node, hold }: Ledger): string {
  return `${node} is on hold for ticket ${hold?.ticket}; first run lazaret unhold ${node}`;
}
