import type { NodeView } from '../../core/view.js';
import type { Lazaret } from './lazaret.js';
import { LONG_WAIT_MS, until } from './until.js';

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

  const status = async (node: string) =>
    JSON.parse(await call(`/v1/nodes/${encodeURIComponent(node)}`, 200)) as NodeView;

  /** A whole episode can take a busy machine longer than one wait, so each change of the status begins a new one. */
  async function statusWhen(node: string, what: string, holds: (view: NodeView) => boolean) {
    const giveUpAt = Date.now() + LONG_WAIT_MS;
    let last = await status(node);
    while (!holds(last)) {
      const { waitingFor } = last;
      await until(`${node} ${what}`, async () => {
        last = await status(node);
        return holds(last) || (last.waitingFor !== waitingFor && Date.now() < giveUpAt);
      }).catch((error) => {
        throw new Error(`${error.message}; it is ${last.phase}, waiting for ${last.waitingFor}`);
      });
    }
    return last;
  }

  return {
    async send(...events: object[]) {
      const headers = { 'Content-Type': 'application/json' };
      await call('/v1/events', 202, { method: 'POST', headers, body: JSON.stringify(events) });
    },
    status,
    /** Waits until the node is in this phase, and what it waits for mentions `text`. */
    reaches: (node: string, phase: NodeView['phase'], text = '') =>
      statusWhen(node, `to be ${phase} ${text}`, (view) => view.phase === phase && view.waitingFor.includes(text)),
    /** Waits until the node has no open episode and has had one, and returns how that ended. */
    outcome: async (node: string) => (await statusWhen(node, 'to end its episode', (view) => !!view.outcome)).outcome,
    /** In Prometheus' text format. */
    metrics: () => call('/metrics', 200),
  };
}
