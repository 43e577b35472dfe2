import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../../core/kubernetes.js';
import { messageOf } from '../../core/text.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';

export interface WatchOptions<T> {
  path: string;
  query?: Record<string, string>;
  /** Reduces an object before it is cached. */
  slim?: (object: T) => T;
  /** `after` is undefined for a deletion. An object recreated under its name comes as a change with a new UID. */
  onChange?: (before: T | undefined, after: T | undefined) => void;
  onSync?: () => void;
  onError?: (error: Error) => void;
}

interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: T;
}

/** The server ends each watch after this long, so one that stays open for longer has stalled. */
const WATCH_SECONDS = 30;
const STALL_MS = (WATCH_SECONDS + 10) * 1000;
const MAX_BACKOFF_MS = 5000;

/** A cache of one collection that lists, watches, and lists again after any failure. */
export class Watch<T extends KubeObject> {
  /** By name, or by `namespace/name`. */
  readonly objects = new Map<string, T>();
  /** False until the first list, and from a failure until the next list. */
  fresh = false;
  private readonly stopping = new AbortController();

  constructor(
    private readonly kube: Kube,
    private readonly options: WatchOptions<T>,
  ) {
    void this.run();
  }

  stop(): void {
    this.stopping.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    for (let backoff = 100; !signal.aborted; backoff = Math.min(backoff * 2, MAX_BACKOFF_MS)) {
      try {
        let version = await this.relist();
        for (;;) {
          version = await this.follow(version);
          backoff = 100;
        }
      } catch (error) {
        this.fresh = false;
        const expired = error instanceof KubeError && error.code === 410;
        if (!signal.aborted && !expired) this.options.onError?.(this.explain(error));
        await sleep(backoff, undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private explain(error: unknown): KubeError {
    if (error instanceof KubeError) return error;
    return new KubeError(`the watch of ${this.kube.server}${this.options.path} broke off: ${messageOf(error)}`, 0);
  }

  private async relist(): Promise<string> {
    const { path, query } = this.options;
    const missing = new Set(this.objects.keys());
    let version = '';
    for await (const page of this.kube.pages<T>(path, { query, signal: this.stopping.signal })) {
      version = page.metadata.resourceVersion;
      for (const object of page.items) {
        missing.delete(keyOf(object.metadata));
        this.update(keyOf(object.metadata), object);
      }
    }
    for (const key of missing) this.update(key, undefined);
    this.fresh = true;
    this.options.onSync?.();
    return version;
  }

  private async follow(from: string): Promise<string> {
    this.stopping.signal.throwIfAborted();
    const watchdog = new AbortController();
    const abort = (): void => watchdog.abort();
    const timer = setTimeout(abort, STALL_MS);
    this.stopping.signal.addEventListener('abort', abort);
    try {
      const watch = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(WATCH_SECONDS) };
      const query = { ...this.options.query, ...watch, resourceVersion: from };
      const input = await this.kube.stream(this.options.path, { query, signal: watchdog.signal });
      let version = from;
      // The stream can break after the loop has left it, and an error that nobody hears ends the process.
      const lines = createInterface({ input }).on('error', () => undefined);
      for await (const line of lines) version = this.apply(JSON.parse(line) as WatchEvent<T>);
      return version;
    } finally {
      clearTimeout(timer);
      this.stopping.signal.removeEventListener('abort', abort);
      abort();
    }
  }

  private apply({ type, object }: WatchEvent<T>): string {
    if (type === 'ERROR') {
      const { code } = object as unknown as { code: number };
      throw KubeError.fromResponse(`a watch of ${this.options.path}`, code, JSON.stringify(object));
    }
    if (type !== 'BOOKMARK') this.update(keyOf(object.metadata), type === 'DELETED' ? undefined : object);
    return object.metadata.resourceVersion;
  }

  private update(key: string, object: T | undefined): void {
    const before = this.objects.get(key);
    if (before?.metadata.resourceVersion === object?.metadata.resourceVersion) return;
    const after = object && (this.options.slim?.(object) ?? object);
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    try {
      this.options.onChange?.(before, after);
    } catch (error) {
      this.options.onError?.(error as Error);
    }
  }
}

export function keyOf({ name, namespace }: { name: string; namespace?: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}
