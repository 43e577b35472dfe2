import { EventEmitter } from 'node:events';
import type { KubeObject } from '../core/kubernetes.js';
import type { Kube } from '../platform/kube/api.js';
import { pathOf, type Collection } from '../platform/kube/paths.js';
import { keyOf, Watch } from '../platform/kube/watch.js';
import { REQUEST_LABEL } from './providers/objects.js';

/** Keeps an eye on one request. */
export interface Lookout {
  /** Ends early if the request changes. */
  sleep(milliseconds: number, signal: AbortSignal): Promise<void>;
  /** Whether the request is known to be as it was at the last call. Without a working watch, it never is. */
  sawNothing(): boolean;
  close(): void;
}

interface Shared {
  watch: Watch<KubeObject>;
  changes: EventEmitter;
  lookouts: number;
}

/** One watch for all requests of a kind, for as long as any is followed. It spares polls, and decides nothing. */
export class RequestWatch {
  private readonly byPath = new Map<string, Shared>();

  constructor(private readonly kube: Kube) {}

  lookOut(home: Collection, name: string): Lookout {
    const path = pathOf(home);
    const shared = this.byPath.get(path) ?? this.open(path);
    const key = keyOf({ name, namespace: home.namespace });
    // It may have changed since the caller last read it.
    let changed = true;
    let wake = (): void => undefined;
    const onChange = (): void => {
      changed = true;
      wake();
    };
    shared.lookouts++;
    shared.changes.on(key, onChange);
    return {
      async sleep(milliseconds, signal) {
        if (!changed && !signal.aborted) {
          let timer: NodeJS.Timeout | undefined;
          await new Promise<void>((resolve) => {
            wake = resolve;
            timer = setTimeout(resolve, milliseconds);
            signal.addEventListener('abort', wake);
          });
          clearTimeout(timer);
          signal.removeEventListener('abort', wake);
        }
        signal.throwIfAborted();
      },
      sawNothing() {
        const same = !changed && shared.watch.fresh && shared.watch.objects.has(key);
        changed = false;
        return same;
      },
      close: () => {
        shared.changes.off(key, onChange);
        if (--shared.lookouts > 0) return;
        shared.watch.stop();
        this.byPath.delete(path);
      },
    };
  }

  private open(path: string): Shared {
    const changes = new EventEmitter();
    const watch = new Watch<KubeObject>(this.kube, {
      path,
      query: { labelSelector: REQUEST_LABEL },
      slim: ({ metadata }) => ({ metadata }),
      onChange(before, after) {
        const object = after ?? before;
        if (object) changes.emit(keyOf(object.metadata));
      },
    });
    const shared = { watch, changes, lookouts: 0 };
    this.byPath.set(path, shared);
    return shared;
  }
}
