/** The second half of a handback: their modules are told what they have missed, and are seen to take it up. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describeFault, nameFaults } from '../../core/faults/describe.js';
import type { Node } from '../../core/kubernetes.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { isMarked } from '../../core/marks/record.js';
import { selects } from '../../core/selector.js';
import { listSome } from '../../core/text.js';
import { Dispatcher } from '../../ingest/dispatcher.js';
import { Bookmarks, Sessions } from '../store/bookkeeping.js';
import { Follower } from '../store/follower.js';
import { TheirReports } from '../store/reports.js';
import type { Handover, Outcome, Report } from './handover.js';
import { findModules, nameModules, readProgress, rivalsAmong, runningModule, type Module } from './modules.js';
import { owedToThem, type Owed, type TheirSide } from './owed.js';
import { readRuleSets, ruleSetsThatReach } from './their-rules.js';

export interface PassOnTerms {
  selector: string;
  preview: boolean;
  timeout: number;
}

/** For a module to start, and for the next event to be taken up. */
const PATIENCE_MS = 30_000;
const POLL_MS = 500;

export class PassOn {
  private readonly sent = new Set<string>();

  private constructor(
    private readonly handover: Handover,
    private readonly terms: PassOnTerms,
    private readonly modules: Module[],
    private readonly droppedBefore: number,
    /** What a person must do before their modules follow their store. */
    readonly toStart: string | undefined,
  ) {}

  static async prepare(handover: Handover, terms: PassOnTerms): Promise<PassOn> {
    const { kube, policy } = handover;
    const modules = await findModules(kube);
    const stopped = modules.filter(({ isUp }) => !isUp);
    const giveUpAt = Date.now() + (terms.preview || stopped.length > 0 ? 0 : Math.min(terms.timeout, PATIENCE_MS));
    for (; ; await sleep(POLL_MS)) {
      const { starting, droppedBefore } = await readProgress(kube, modules);
      const absent = [...stopped, ...rivalsAmong(starting, policy)];
      if (absent.length === 0 || Date.now() >= giveUpAt)
        return new PassOn(handover, terms, modules, droppedBefore, awaitModules(modules, absent, policy.dryRun));
    }
  }

  /** What a person must do before they can be told. */
  private get remedy(): string | undefined {
    const noStore = 'have its monitor report again, or set nvsentinel.store and run this again';
    return this.toStart ?? (this.handover.theirStore ? undefined : noStore);
  }

  /** Reports on each node that they had missed something about. `left` are those that have just been left to them. */
  async run(left: string[]): Promise<Report[]> {
    const { store, theirStore } = this.handover;
    const reports = theirStore && !this.remedy ? new TheirReports(theirStore.events) : undefined;
    const outcomes = new Map<string, Outcome>();
    const patience = this.terms.preview || !reports ? 0 : Math.min(this.terms.timeout, PATIENCE_MS);
    let open: string[] | undefined;
    for (let giveUpAt = Date.now() + patience; open?.length !== 0;) {
      // A healthy event may have come since the last look, and they would act on a fault that has cleared.
      if (patience > 0) await this.readTheirStore();
      const before = open ?? [...new Set([...left, ...(await store.ledgers.openNames())])];
      open = [];
      for (const node of before) {
        const { outcome, isWaiting } = await this.passOn(node, reports);
        if (outcome) outcomes.set(node, outcome);
        if (isWaiting) open.push(node);
      }
      if (open.length < before.length) giveUpAt = Date.now() + patience;
      if (Date.now() >= giveUpAt) break;
    }
    return [...outcomes].map(([node, outcome]) => ({ node, ...outcome }));
  }

  private async passOn(
    name: string,
    reports: TheirReports | undefined,
  ): Promise<{ outcome?: Outcome; isWaiting?: boolean }> {
    const { handover, terms } = this;
    // Taken before the look, so that a request which they make for the fault after that covers our report too.
    const createdAt = await reports?.now();
    const { snapshot } = await handover.read(name);
    const { node, ledger } = snapshot;
    if (!node || isMarked(node) || !selects(terms.selector, node.metadata.labels)) return {};
    if (ledger.hold) return { outcome: await this.judgeHeld(node) };
    const theirs: TheirSide = {
      reports: (await reports?.about(name, ledger.faults)) ?? [],
      droppedBefore: this.droppedBefore,
      hasDrainer: this.modules.length === 0 || !!runningModule(this.modules, 'node-drainer'),
    };
    const owed = owedToThem({ ...snapshot, node }, theirs);
    // Faults go first, or a clear would let the node back into service for a moment.
    const events = [...owed.faults.map(({ event }) => event), ...owed.clears];

    if (reports && createdAt && !terms.preview) {
      await new Sessions(handover.store.db).remove(name);
      for (const event of events) {
        const key = JSON.stringify([name, event.isHealthy, event.checkName, event.errorCode, event.entitiesImpacted]);
        if (this.sent.has(key)) continue;
        this.sent.add(key).add(name);
        await reports.passOn(event, createdAt);
        await handover.record(
          name,
          `handback, passed on${event.isHealthy ? ' the end of' : ''} ${describeFault(event)}`,
        );
      }
    }
    return { outcome: this.judge(node, owed), isWaiting: events.length > 0 };
  }

  private judge(node: Node, { faults, clears, repaired, silenced, unknowable }: Owed): Outcome | undefined {
    const isHeld = isHeldByNvsentinel(node);
    if (unknowable.length > 0)
      return { result: 'stranded', why: `NVSentinel cannot learn of ${nameFaults(unknowable)}; cordon it by hand` };
    if (faults.length + clears.length > 0) {
      const what = faults.length > 0 ? nameFaults(faults) : 'its recovery';
      if (!this.remedy && this.terms.preview) return { result: 'left', why: `NVSentinel is told of ${what}` };
      const remedy = this.remedy ?? 'see the logs of its modules and their rule sets, and run this again';
      // Until the dry run, this is the first of two handbacks.
      const isSafe = isHeld && this.toStart !== undefined && !this.handover.policy.dryRun;
      const state = isHeld ? 'it stays as it is' : 'it is in service';
      return { result: isSafe ? 'left' : 'stranded', why: `${state} until NVSentinel acts on ${what}: ${remedy}` };
    }
    if (repaired.length > 0)
      return { result: 'left', why: `repaired already for ${nameFaults(repaired)}; NVSentinel acts on a new report` };
    if (silenced.length > 0)
      return { result: 'left', why: `${nameFaults(silenced)} is silenced; NVSentinel acts on a new report` };
    if (!this.sent.has(node.metadata.name)) return undefined;
    return isHeld
      ? { result: 'left', why: 'NVSentinel has taken up what it had missed' }
      : { result: 'released', why: 'NVSentinel has released it' };
  }

  /** Only their rule sets read the opt-out label, and one of a user's own may not. */
  private async judgeHeld(node: Node): Promise<Outcome | undefined> {
    const quarantine = this.modules.find(({ name }) => name === 'fault-quarantine');
    const reaching = quarantine ? ruleSetsThatReach(node, await readRuleSets(this.handover.kube, quarantine)) : [];
    const why = `it is on hold, but NVSentinel would repair it at the next report; make these rule sets pass over it: ${listSome(reaching, 3)}`;
    return reaching.length > 0 ? { result: 'stranded', why } : undefined;
  }

  private async readTheirStore(): Promise<void> {
    const { store, policy, theirStore, findNode } = this.handover;
    if (!theirStore) return;
    // The wakes are stored, and `serve` sends them when they fall due.
    const dispatcher = new Dispatcher(
      store,
      { signal: () => undefined, askForPass: () => undefined },
      () => policy,
      findNode,
    );
    await new Follower(theirStore.events, new Bookmarks(store.db), (events) => dispatcher.accept(events)).readToEnd();
    await dispatcher.close();
  }
}

/** Where their Deployments cannot be found, a dry run is the sign that the modules have been started. */
function awaitModules(modules: Module[], absent: Module[], dryRun: boolean): string | undefined {
  if (absent.length > 0) return `start ${nameModules(absent)}, and run this again`;
  return modules.length > 0 || dryRun ? undefined : 'start its modules, set dryRun: true, and run this again';
}
