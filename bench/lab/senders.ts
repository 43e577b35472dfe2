import type { Send } from '../../test/support/grpc-sender.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { inParallel } from './lab.js';

/** Reports a fault on each node, one call for each. It may return before they are cordoned. */
export type Report = (nodes: string[]) => Promise<unknown>;

export const SENDERS = 16;

export function reportBy(send: Send): Report {
  return (nodes) => inParallel(SENDERS, nodes, (node) => send([gpuFault(node)]));
}

export function reportTo(url: string): Report {
  return reportBy((events) => post(url, JSON.stringify(events)));
}

export async function post(url: string, body: string) {
  const response = await fetch(`${url}/v1/events`, { method: 'POST', body });
  const answer = await response.text();
  if (response.status !== 202) throw new Error(`events were refused with ${response.status}: ${answer}`);
}
