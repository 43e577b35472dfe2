import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { NodeView } from '../../../core/view.js';
import { DAY_MS, type TraceEntry } from '../../simulator/trace.js';

export interface Player {
  /** Days of the trace per second. */
  speed: number;
  send: (entry: TraceEntry) => Promise<void>;
  look: (node: string) => Promise<NodeView>;
}

/** In real time, Lazaret would have dealt with a record before one that comes this much later. */
const ROOMY_GAP_MS = 60_000;
const PATIENCE_MS = 60_000;
const CONCURRENT_NODES = 16;
const POLL_MS = 250;
const WAITING_PHASES: NodeView['phase'][] = ['held', 'awaiting-healthy', 'needs-attention', 'opted-out'];

/**
 * Sends each entry when it is due. Compression would shrink most faults to less than a repair takes, so a node's next
 * entry also waits for Lazaret to catch up, where the trace had left it the time.
 */
export async function play(entries: TraceEntry[], { speed, send, look }: Player): Promise<void> {
  const startedAt = Date.now();
  const turns = new PQueue({ concurrency: CONCURRENT_NODES });
  const failed = new AbortController();
  const { signal } = failed;
  setMaxListeners(0, signal);

  async function take(entry: TraceEntry, next: TraceEntry | undefined): Promise<void> {
    await send(entry);
    if (next && next.at - entry.at < ROOMY_GAP_MS) return;
    const deadline = Date.now() + PATIENCE_MS;
    do await sleep(POLL_MS, undefined, { signal });
    while (!hasCaughtUp(await look(entry.node), entry) && Date.now() < deadline);
  }

  async function playNode(own: TraceEntry[]): Promise<void> {
    for (const [index, entry] of own.entries()) {
      const dueAt = startedAt + (1000 * entry.at) / DAY_MS / speed;
      await sleep(Math.max(0, dueAt - Date.now()), undefined, { signal });
      await turns.add(() => take(entry, own[index + 1]), { priority: -entry.at, signal });
    }
  }

  const byNode = new Map<string, TraceEntry[]>(entries.map(({ node }) => [node, []]));
  for (const entry of entries) byNode.get(entry.node)?.push(entry);
  await Promise.all([...byNode.values()].map(playNode)).finally(() => failed.abort());
}

function hasCaughtUp({ phase, faults }: NodeView, entry: TraceEntry): boolean {
  const listed = faults.some(
    ({ componentClass, checkName }) => componentClass === entry.componentClass && checkName === entry.description,
  );
  // A fault that no rule matches leaves the node healthy.
  return listed === entry.starts && (phase === 'healthy' || (faults.length > 0 && WAITING_PHASES.includes(phase)));
}
