import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../core/kubernetes.js';
import { podPath } from '../platform/kube/paths.js';
import { onNode } from '../platform/kube/pods.js';
import { Watch } from '../platform/kube/watch.js';
import type { NodeContext } from './context.js';

/** Pods often go within moments of each other, and one look after the last does for all. */
const WAIT_FOR_THE_REST_MS = 1000;

/** Tells a drain when its node's pods are worth another look. A drain that never waits opens no watch. */
export class PodChanges {
  private changed = new AbortController();
  private putOff?: NodeJS.Timeout;
  private watch?: Watch<Pod>;

  constructor(private readonly ctx: NodeContext) {}

  /** Call it before each look. */
  forget(): void {
    clearTimeout(this.putOff);
    this.putOff = undefined;
    this.changed = new AbortController();
  }

  /** Ends early if the pods have changed since `forget`. */
  async waitUntil(time: number): Promise<void> {
    const { kube, node, signal } = this.ctx;
    const onChange = (): void => this.note();
    this.watch ??= new Watch<Pod>(kube, { path: podPath(), query: onNode(node), onChange, onSync: onChange });
    const either = AbortSignal.any([signal, this.changed.signal]);
    await sleep(Math.max(0, time - Date.now()), undefined, { signal: either }).catch(() => signal.throwIfAborted());
  }

  stop(): void {
    this.watch?.stop();
    clearTimeout(this.putOff);
  }

  private note(): void {
    const pods = [...(this.watch?.objects.values() ?? [])];
    if (!pods.some(({ metadata }) => metadata.deletionTimestamp)) return this.changed.abort();
    this.putOff ??= setTimeout(() => this.changed.abort(), WAIT_FOR_THE_REST_MS);
  }
}
