import { answersOk, describeExit } from '../../tools/sandbox/servers/index.js';
import type { Serve } from '../support/lazaret.js';
import { eventually, pause } from './patience.js';
import type { Stage } from './stage.js';

/** `serve` processes that are started again whenever they end, as a kubelet would do. */
export class Replicas {
  /** Processes that had got ready, and then ended without being told to. */
  readonly crashes: string[] = [];
  private readonly slots: { serve?: Serve; ready?: boolean; doomed?: boolean }[];
  private readonly stopping = new AbortController();
  private readonly loops: Promise<void>[];

  constructor(stage: Stage, count: number) {
    this.slots = Array.from({ length: count }, () => ({}));
    const { signal } = this.stopping;
    this.loops = this.slots.map(async (slot) => {
      for (; !signal.aborted; await pause(500, signal)) {
        const serve = await stage.startServe({ wait: false });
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

  urls() {
    return this.slots.flatMap(({ serve, ready }) => (serve && ready ? [serve.url] : []));
  }

  untilReady() {
    return eventually('every serve to be ready', () => this.urls().length === this.slots.length);
  }

  async kill(indexes: number[], signal: NodeJS.Signals) {
    const victims = this.slots.filter((_, index) => indexes.includes(index));
    for (const slot of victims) Object.assign(slot, { doomed: true, ready: false });
    const serves = victims.flatMap(({ serve }) => serve ?? []);
    for (const serve of serves) serve.signal(signal);
    await eventually(`serve to end at ${signal}`, () => serves.every(({ running }) => !running));
  }

  async stop() {
    this.stopping.abort();
    await this.kill([...this.slots.keys()], 'SIGKILL');
    await Promise.all(this.loops);
  }
}
