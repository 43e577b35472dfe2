import type { Lazaret } from './lazaret.js';

export interface NodeStatus {
  node: string;
  phase: string;
  since?: string;
  waitingFor?: string;
  faults: Record<string, unknown>[];
  outcome?: string;
  [field: string]: unknown;
}

/** Calls to whichever `serve` process is running. */
export function httpHelpers(lazaret: Lazaret) {
  async function call(path: string, expected: number, init?: RequestInit) {
    const serve = lazaret.current();
    if (!serve) throw new Error(`cannot call ${path}: no serve process is running`);
    const response = await fetch(serve.url + path, init);
    const body = await response.text();
    if (response.status !== expected) throw new Error(`${path} answered ${response.status}: ${body}`);
    return body;
  }

  return {
    async send(...events: object[]) {
      const headers = { 'Content-Type': 'application/json' };
      await call('/v1/events', 202, { method: 'POST', headers, body: JSON.stringify(events) });
    },
    status: async (node: string) => JSON.parse(await call(`/v1/nodes/${encodeURIComponent(node)}`, 200)) as NodeStatus,
    /** In Prometheus' text format. */
    metrics: () => call('/metrics', 200),
  };
}
