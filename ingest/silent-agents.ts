import { HEARD_WITHIN_MS } from '../core/detection/settings.js';
import {
  endOfLapse,
  lapseEvent,
  lapseOf,
  type AgentRecord,
  type Listening,
  type Lapse,
  type HeartbeatSettings,
} from '../core/detection/lapses.js';
import type { IncomingEvent } from '../core/event.js';
import type { Node } from '../core/kubernetes.js';
import type { Agents } from '../platform/store/agents.js';

const LANE = 'silent agents';

export interface SilentAgentsContext {
  agents: Pick<Agents, 'all' | 'swapLapse' | 'forget'>;
  nodes: { objects: ReadonlyMap<string, Node>; fresh: boolean };
  settings: () => HeartbeatSettings;
  accept: (events: IncomingEvent[], lane: string) => Promise<unknown>;
}

/** Turns agents' silence into faults. A lapse is recorded before its event is sent, and removed after its clear. */
export class SilentAgents {
  private listening: Listening = { watchedSince: Infinity, hearingSince: Infinity };
  private lookedAt = -Infinity;
  /** The time of each node's lapse whose event this process has stored. */
  private sent = new Map<string, number>();

  constructor(private readonly context: SilentAgentsContext) {}

  async look(now: number): Promise<void> {
    const { agents, nodes, settings, accept } = this.context;
    if (!nodes.fresh) return;
    const records = await agents.all();
    this.listen([...records.values()], now);
    const standing = new Map<string, Lapse>();
    const unneeded = [...records].flatMap(([name, { heardAt = 0 }]) =>
      !nodes.objects.has(name) && now - heardAt > HEARD_WITHIN_MS ? name : [],
    );
    for (const [name, node] of [...nodes.objects]) {
      const record = records.get(name);
      const verdict = lapseOf(node, record ?? {}, settings(), this.listening, now);
      const [before, after] = [record?.lapse, verdict === 'forget' ? undefined : verdict];
      if (before && !after) await accept([endOfLapse(name, before, now)], LANE);
      const isRecorded = after === before || (await agents.swapLapse(name, before, after));
      if (after && isRecorded) standing.set(name, after);
      if (record && verdict === 'forget') unneeded.push(name);
    }
    const unsent = [...standing].filter(([name, { reportedAt }]) => this.sent.get(name) !== reportedAt);
    const events = unsent.map(([name, lapse]) => lapseEvent(name, lapse));
    if (events.length > 0) await accept(events, LANE);
    this.sent = new Map([...standing].map(([name, { reportedAt }]) => [name, reportedAt]));
    await agents.forget(unneeded);
  }

  /** While MongoDB or this worker was away, heartbeats may have gone unrecorded. */
  private listen(records: AgentRecord[], now: number): void {
    const { watchedSince, hearingSince } = this.listening;
    const isUnbroken = now - this.lookedAt <= HEARD_WITHIN_MS;
    const hearsAny = records.some(({ heardAt = 0 }) => now - heardAt <= HEARD_WITHIN_MS);
    this.lookedAt = now;
    this.listening = {
      watchedSince: isUnbroken ? watchedSince : now,
      hearingSince: hearsAny ? Math.min(hearingSince, now) : Infinity,
    };
  }
}
