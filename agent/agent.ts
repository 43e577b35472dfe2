import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EventInput } from '../client/send.js';
import { HEARTBEAT_MS, type AgentSettings } from '../core/detection/settings.js';
import { messageOf, plural } from '../core/text.js';
import { Chore } from './chore.js';
import { Courier, type Deliver } from './courier.js';
import { GpuQuery } from './gpu/query.js';
import { Kmsg } from './kernel/kmsg.js';
import { readMachine } from './machine.js';
import { emptyMemory } from './memory.js';
import { Monitor } from './monitor.js';
import { Sources } from './sources.js';
import { Spool } from './spool.js';
import { StateFile } from './state-file.js';

export interface AgentOptions {
  node: string;
  settings: AgentSettings;
  kmsg: string;
  sysfs: string;
  proc: string;
  nvidiaSmi: string;
  driverRoots: string[];
  /** Without it, nothing is kept. */
  stateDir?: string;
  deliver: Deliver;
  heartbeat?: () => Promise<void>;
  relay?: { socket: string; protoFile: string };
  warn: (problem: string) => void;
}

const LOG_POLL_MS = 50;
/** After a fatal line: soon enough to see what the driver asks for, and no storm of queries in a flood. */
const FOLLOW_UP_MS = 2000;
const RETRY_MS = { first: 100, slowest: 5000 };
/** With `--once`, a state that would be fatal within this time gets its second look. */
const SECOND_LOOK_MS = 20_000;
const LAST_CHANCE_MS = 3000;

/** The monitor of one node, with its files, its timers and its way to Lazaret. */
export class Agent {
  private readonly memory = emptyMemory();
  private readonly spool: Spool;
  private readonly courier: Courier;
  private readonly file?: StateFile;
  private readonly kmsg: Kmsg;
  private readonly gpus: GpuQuery;
  private onEvent?: () => void;

  constructor(private readonly options: AgentOptions) {
    const { node, stateDir, settings, warn } = options;
    this.kmsg = new Kmsg(options.kmsg, warn);
    this.spool = new Spool((count) => warn(`the spool is full; dropped ${plural(count, 'event')}, the least needed`));
    this.courier = new Courier(this.spool, options.deliver, warn);
    const smi = { program: options.nvidiaSmi, roots: options.driverRoots, timeout: settings.gpus.timeout };
    this.gpus = new GpuQuery(smi, options.sysfs);
    if (stateDir)
      this.file = new StateFile(stateDir, () => ({ node, memory: this.memory, spool: this.spool.list() }), warn);
  }

  /** Checks, sends and returns. If Lazaret is away it throws, and the events wait on disk for the next run. */
  async runOnce(): Promise<void> {
    const { sources, monitor } = await this.start(true);
    try {
      monitor.flush(Infinity);
      const settle = async (look: () => Promise<number>): Promise<void> => {
        const wait = (await look()) - Date.now();
        if (wait <= SECOND_LOOK_MS) await sleep(wait + 1).then(look);
      };
      const ports = settle(() => sources.lookAtPorts());
      await Promise.all([settle(() => sources.lookAtGpus()), ports]);
      void this.file?.save();
      await this.courier.sendAll();
    } finally {
      await this.close();
    }
  }

  async run(stop: AbortSignal): Promise<void> {
    const stopped = stop.aborted ? Promise.resolve() : once(stop, 'abort').then(() => undefined);
    const cleanups: (() => void)[] = [];
    try {
      const started = await Promise.race([this.start(false), stopped]);
      // Stopped before the old lines were judged: the next run must read them again.
      if (!started) return this.gpus.smi.abandon();
      cleanups.push(() => started.monitor.flush(Infinity));
      const failed = new Promise<never>((_resolve, reject) => {
        const chores = this.startChores(started.sources, reject);
        cleanups.push(() => chores.forEach((chore) => chore.stop()));
      });
      const { relay, node } = this.options;
      if (relay) {
        const { serveRelay } = await import('./relay.js');
        cleanups.push(await Promise.race([serveRelay({ ...relay, node }, (events) => this.keep(events)), failed]));
      }
      await Promise.race([stopped, failed]);
    } finally {
      for (const cleanup of cleanups.reverse()) cleanup();
      if (cleanups.length > 0) await this.close(this.courier.sendAll().catch(() => undefined));
    }
  }

  private async start(isWhole: boolean): Promise<{ sources: Sources; monitor: Monitor }> {
    const { node, proc, sysfs, settings } = this.options;
    const machine = await readMachine(node, proc);
    const stored = await this.file?.load(node);
    Object.assign(this.memory, stored?.memory);
    for (const event of stored?.spool ?? []) this.spool.add(event);
    const monitor = new Monitor(machine, this.memory, settings, (event) => this.add(event));
    const sources = new Sources(monitor, this.memory, settings, { kmsg: this.kmsg, gpus: this.gpus, sysfs, proc });
    await sources.catchUp(machine.bootedAt, isWhole);
    monitor.flush(performance.now());
    return { sources, monitor };
  }

  private startChores(sources: Sources, fail: (error: unknown) => void): Chore[] {
    const { settings, heartbeat, warn } = this.options;
    const looking = (look: () => Promise<number>, interval: number): Chore =>
      new Chore(async () => {
        const dueAt = await look();
        return Math.min(interval, dueAt + 1 - Date.now());
      }, fail);
    const gpus = looking(() => sources.lookAtGpus().finally(() => void this.file?.save()), settings.gpus.interval);
    const ports = looking(() => sources.lookAtPorts(), settings.ports.interval);
    const followUp = (): void => gpus.within(FOLLOW_UP_MS);
    const log = new Chore(() => Promise.resolve().then(() => (sources.readLog(followUp) ? 0 : LOG_POLL_MS)), fail);

    let pause = 0;
    const sending = new Chore(async () => {
      try {
        await this.courier.sendAll();
        pause = 0;
      } catch (error) {
        warn(`${messageOf(error)}; the events are kept, and sent later`);
        pause = Math.min(2 * pause || RETRY_MS.first, RETRY_MS.slowest);
      }
      void this.file?.save();
      // By chance, so that a fleet does not come back all at once.
      return pause > 0 ? pause * (0.5 + Math.random() / 2) : Infinity;
    }, fail);
    this.onEvent = () => {
      if (pause === 0) sending.within(0);
      void this.file?.save();
    };
    const beating = new Chore(async () => {
      await heartbeat?.().catch((error: unknown) => warn(`the heartbeat failed: ${messageOf(error)}`));
      return HEARTBEAT_MS;
    }, fail);

    // In this order, a first look that has ended goes out in one batch with the log.
    const chores = [gpus, log, ports, sending, beating];
    for (const chore of chores) chore.within(0);
    return chores;
  }

  private add(event: EventInput): void {
    this.spool.add(event);
    this.onEvent?.();
  }

  /** Takes another monitor's events. Resolves to whether they are safe: on disk, or with Lazaret. */
  private async keep(events: EventInput[]): Promise<boolean> {
    if (!this.spool.hasRoomFor(events)) return false;
    for (const event of events) this.add(event);
    const isSaved = await this.file?.save();
    return isSaved === true || !events.some((event) => this.spool.has(event));
  }

  private async close(sending?: Promise<void>): Promise<void> {
    this.gpus.smi.abandon();
    this.kmsg.close();
    const briefly = (work: unknown): Promise<unknown> =>
      Promise.race([work, sleep(LAST_CHANCE_MS, undefined, { ref: false })]);
    await briefly(sending);
    await briefly(this.file?.save());
  }
}
