/** The `agent` of the events that `lazaret agent` sends, and of the fault that its silence is. */
export const NODE_AGENT = 'lazaret-agent';

export const HEARTBEAT_MS = 30_000;
/** An agent counts as heard until it has missed two heartbeats. */
export const HEARD_WITHIN_MS = 2.5 * HEARTBEAT_MS;

/** A change to one row of the table of codes. */
export interface CodeOverride {
  isFatal?: boolean;
  recommendedAction?: string;
  for?: number;
}

/** What the agent reads of the config. Times are in milliseconds. */
export interface AgentSettings {
  drills: boolean;
  lookBack: number;
  codes: Record<string, CodeOverride>;
  gpus: { interval: number; timeout: number; expected: number };
  ports: { interval: number; ignore: string[] };
}

/** Kept apart from the schema, which costs more memory than the agent has to spare. */
export const AGENT_DEFAULTS: AgentSettings = {
  drills: false,
  lookBack: 24 * 3_600_000,
  codes: {},
  gpus: { interval: 60_000, timeout: 20_000, expected: 0 },
  ports: { interval: 15_000, ignore: [] },
};
