import { answersOk, describeExit } from '../../tools/sandbox/servers/index.js';
import type { Serve, ServeOptions } from '../support/lazaret.js';
import { eventually, pause } from './patience.js';
import type { Stage } from './stage.js';

/** `serve` processes that are started again whenever they end, as a kubelet would do. */
export class Replicas {
  /** Processes that had got ready, and then ended without being told to. */
  readonly crashes: string[] = [];
  private readonly slots: { options: ServeOptions; serve?: Serve; ready?: boolean; doomed?: boolean }[];
  private readonly stopping = new AbortController();
  private readonly loops: Promise<void>[];

  constructor(stage: Stage, processes: ServeOptions[]) {
    this.slots = processes.map((options) => ({ options }));
    const { signal } = this.stopping;
    this.loops = this.slots.map(async (slot) => {
      for (; !signal.aborted; await pause(500, signal)) {
        const serve = await stage.startServe({ ...slot.options, wait: false });
        Object.assign(slot, { serve, ready: false, doomed: false });
        while (serve.running && !slot.ready && !slot.doomed) {
          slot.ready = await answersOk(`${serve.url}/readyz`).catch(() => false);
          await pause(200, signal);
          if (signal.aborted) await serve.kill();
        }
        const exit = await serve.exited;
        if (slot.ready && !slot.doomed) this.crashes.push(`serve ${describeExit(exit)}:\n${serve.logs(15)}`);
        slot.ready = false;
      }
    });
  }

  /** The processes of that role that are ready. */
  ready(role: Serve['role']) {
    return this.slots.flatMap(({ serve, ready }) => (serve?.role === role && ready ? [serve] : []));
  }

  /** Where events can be sent. */
  urls() {
    return this.ready('ingest').map(({ url }) => url);
  }

  untilReady() {
    return eventually('every serve to be ready', () => this.slots.every(({ ready }) => ready));
  }

  /** Ends the processes of a role, or with `only` one of them by its place. */
  async kill(signal: NodeJS.Signals, role?: Serve['role'], only?: number) {
    const ofRole = this.slots.filter(({ options }) => !role || options.role === role);
    const victims = ofRole.filter((_, index) => index === (only ?? index));
    for (const slot of victims) Object.assign(slot, { doomed: true, ready: false });
    const serves = victims.flatMap(({ serve }) => serve ?? []);
    for (const serve of serves) serve.signal(signal);
    await eventually(`serve to end at ${signal}`, () => serves.every(({ running }) => !running));
  }

  async stop() {
    this.stopping.abort();
    await this.kill('SIGKILL');
    await Promise.all(this.loops);
  }
}
