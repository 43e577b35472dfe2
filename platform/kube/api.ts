import type { KubeConfig } from '@kubernetes/client-node';
import type { IncomingMessage } from 'node:http';
import { Connection } from './connection.js';
import { KubeError } from './errors.js';

export interface CallOptions {
  query?: Record<string, string>;
  signal?: AbortSignal;
}

export interface List<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

/** Nodes are large. A small page is garbage before the collector takes it for long-lived. */
const PAGE_SIZE = '100';

/** The Kubernetes API as plain JSON. Every call has a deadline and fails with a `KubeError`. */
export class Kube {
  private readonly connection: Connection;

  constructor(config: KubeConfig) {
    this.connection = new Connection(config);
  }

  get server(): string {
    return this.connection.server;
  }

  get<T>(path: string, options?: CallOptions): Promise<T> {
    return this.connection.call<T>({ method: 'GET', path, ...options });
  }

  /** Like `get`, but an object that does not exist is an answer. A kind that does not exist is still an error. */
  async find<T>(path: string, options?: CallOptions): Promise<T | undefined> {
    try {
      return await this.get<T>(path, options);
    } catch (error) {
      if (error instanceof KubeError && error.objectMissing) return undefined;
      throw error;
    }
  }

  async *pages<T>(path: string, options: CallOptions = {}): AsyncGenerator<List<T>> {
    let next: string | undefined;
    do {
      const query = { ...options.query, limit: PAGE_SIZE, ...(next && { continue: next }) };
      const page = await this.get<List<T>>(path, { ...options, query });
      yield page;
      next = page.metadata.continue;
    } while (next);
  }

  async list<T>(path: string, options?: CallOptions): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(path, options)) items.push(...page.items);
    return items;
  }

  create<T>(path: string, body: object, options?: CallOptions): Promise<T> {
    return this.connection.call<T>({ method: 'POST', path, body, ...options });
  }

  /** Creates an object whose name makes the call idempotent. Returns false if it was already there. */
  async createOnce(path: string, body: object, options?: CallOptions): Promise<boolean> {
    try {
      await this.create(path, body, options);
      return true;
    } catch (error) {
      if (error instanceof KubeError && error.reason === 'AlreadyExists') return false;
      throw error;
    }
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, a stale patch fails with 409. */
  patch<T>(path: string, body: object, options?: CallOptions): Promise<T> {
    const contentType = 'application/merge-patch+json';
    return this.connection.call<T>({ method: 'PATCH', path, body, contentType, ...options });
  }

  /** A strategic merge patch: lists such as conditions are merged by key. For built-in kinds only. */
  patchByKey<T>(path: string, body: object, options?: CallOptions): Promise<T> {
    const contentType = 'application/strategic-merge-patch+json';
    return this.connection.call<T>({ method: 'PATCH', path, body, contentType, ...options });
  }

  /** Deletes an object. Returns false if it was already gone. */
  async remove(path: string, deleteOptions: object = {}, options?: CallOptions): Promise<boolean> {
    try {
      await this.connection.call({ method: 'DELETE', path, body: deleteOptions, ...options });
      return true;
    } catch (error) {
      if (error instanceof KubeError && error.objectMissing) return false;
      throw error;
    }
  }

  /** Opens a long response, as for a watch. Only `signal` ends it. */
  stream(path: string, options: Required<CallOptions>): Promise<IncomingMessage> {
    return this.connection.stream({ method: 'GET', path, ...options });
  }

  close(): void {
    this.connection.close();
  }
}
