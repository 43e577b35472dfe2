/** Why the breaker holds a node. */
import { timeText } from '../duration.js';
import { plural } from '../text.js';
import { resumeCommand } from './remedies.js';
import { word, type ReasonOf } from './table.js';

export const SETTING_OF = {
  unhealthy: 'maxUnhealthy',
  quarantined: 'maxQuarantined',
  disrupting: 'maxDisrupting',
} as const;

export interface LimitWords {
  /** Nodes held by the same limit stand in one queue. */
  limit: string;
  why: string;
  remedy: string;
}

interface FullBudget {
  /** Undefined for the control-plane guard. */
  budget?: string;
  /** The group, as a label selector. */
  where: string;
  bound: keyof typeof SETTING_OF;
  allowed: number;
  size: number;
}

interface NoTurn {
  budget: string;
  topologyKey: string;
  allowed: number;
  /** There is room, and it is owed to a node ahead in the queue. */
  owed: boolean;
}

const CLEARS = 'it clears as other nodes finish; see lazaret breaker status';
const CHECK_CONNECTION = "check the workers' connection to the Kubernetes API";

const WORDING = {
  tripped: ({ cause }: { cause: string }) => ({
    limit: 'breaker',
    why: `the breaker is tripped (${cause})`,
    remedy: 'lazaret breaker reset',
  }),
  'not-your-turn': () => ({ limit: 'breaker', why: 'nodes that have waited longer go first', remedy: 'wait' }),
  'room-for-cause': () => ({
    limit: 'incident',
    why: 'its fault may be the doing of another node in its rack, for which the room left under a limit is kept',
    remedy: 'see lazaret incident status, or raise the limit',
  }),
  paused: ({ name, by, cause }: { name: string; by: string; cause: string }) => ({
    limit: `pause ${name}`,
    why: `the pause ${name} is on (${by}: ${cause})`,
    remedy: resumeCommand(name),
  }),
  'window-closed': ({ until }: { until: number }) => ({
    limit: 'maintenance window',
    why: `the maintenance window is closed until ${timeText(until)}`,
    remedy: 'wait, or change maintenanceWindows',
  }),
  'no-fleet': () => ({
    limit: 'fleet',
    why: 'the node cache is empty, unsynced or stale, so no limit can be worked out',
    remedy: CHECK_CONNECTION,
  }),
  'unknown-node': () => ({ limit: 'fleet', why: 'the node cache does not have this node', remedy: CHECK_CONNECTION }),
  'control-plane-down': () => ({
    limit: 'control plane down',
    why: 'another control-plane node is not Ready',
    remedy: 'bring that node back, or delete its Node if it is gone for good',
  }),
  budget({ budget, where, bound, allowed, size }: FullBudget) {
    const name = budget === undefined ? 'the control-plane guard' : `budget ${budget}`;
    const place = where && ` in ${where}`;
    const limit = `${name}${place} ${bound}`;
    if (bound === 'unhealthy') {
      const why = `more than ${allowed} of ${size} nodes${place} are unhealthy (${name}), so the cause may not be the node`;
      return { limit, why, remedy: 'look for a common cause, silence a monitor that is wrong, or raise maxUnhealthy' };
    }
    const remedy = allowed > 0 ? CLEARS : `raise ${SETTING_OF[bound]}`;
    return { limit, why: `${name} allows ${plural(allowed, 'node')} ${bound}${place} at a time`, remedy };
  },
  groups({ budget, topologyKey, allowed, owed }: NoTurn) {
    const rule = `budget ${budget} allows ${plural(allowed, 'group')} of ${topologyKey} disrupting at a time`;
    return {
      limit: `budget ${budget} groups-disrupting`,
      why: owed ? `${rule}, and another group goes first` : rule,
      remedy: allowed > 0 ? CLEARS : 'raise maxGroupsDisrupting',
    };
  },
} satisfies Record<string, (parameters: never) => LimitWords>;

export type LimitReason = ReasonOf<typeof WORDING>;

/** The words are stored with the reason. Version 1 stored only them. */
export type Refusal = LimitWords & { reason?: LimitReason };

export function refusalBy(reason: LimitReason): Refusal {
  return { ...word(WORDING, reason), reason };
}
