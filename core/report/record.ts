/** What is remembered of an episode. Times are epoch milliseconds, and lengths of time are milliseconds. */
import type { Entity } from '../event.js';
import type { StringMap } from '../kubernetes.js';
import type { Outcome, Phase } from '../phases.js';
import type { Effect } from '../policy.js';
import type { RequestState } from '../repair/request.js';
import type { Workload } from '../workloads/workload.js';

/**
 * - `repair`: a repair ran, or a person held the faulty node or removed it.
 * - `self-clear`: its faults ended with neither.
 * - `false-alarm`: a person dismissed or silenced a fault, with neither.
 * - `planned`: no monitor or condition called for it.
 */
export type EpisodeKind = 'repair' | 'self-clear' | 'false-alarm' | 'planned';

/** One Node object, and what tells the hardware under it. */
export interface Machine {
  uid: string;
  /** From the label or annotation that `records.serialKey` names. */
  serial?: string;
  /** The firmware's, which outlasts the Node and its name. */
  systemUuid?: string;
  providerId?: string;
}

/** A fault that counted, as it was first reported. */
export interface RecordedFault {
  id: string;
  agent: string;
  check: string;
  code?: string;
  message: string;
  entities: Entity[];
  /** The UUID of the GPU that it is about. */
  gpu?: string;
  /** Of that GPU's board. */
  serial?: string;
  /** All the trays of an NVLink rack share it, so it tells no machine. */
  chassisSerial?: string;
  /** By its sender's clock. */
  at: number;
  /** When it last ceased to count. */
  clearedAt?: number;
  /** When it was last found standing with the node in a person's hands. No earlier repair has cured it. */
  leftToPersonAt?: number;
  /** It has only tainted the node, or came with a planned repair and needed none of its own. */
  isIncidental?: true;
}

/** A repair that ran, or may have. */
export interface RecordedAttempt {
  action: string;
  effect?: Effect;
  /** The IDs of the faults that it could have cured. */
  faults: string[];
  startedAt: number;
  finishedAt?: number;
  result: RequestState;
  why?: string;
}

export interface RecordedCheck {
  startedAt: number;
  result: RequestState;
  why?: string;
}

/** A person's command. */
export interface Act {
  at: number;
  by: string;
  what: string;
}

/** It has no `until` while it lasts. */
export interface Span {
  from: number;
  until?: number;
}

/** What an open episode gathers for its record, since the ledger and the Node will have forgotten it by the close. */
export interface EpisodeNotes {
  machine: Machine;
  labels: StringMap;
  faults: RecordedFault[];
  /** When the node was cordoned, oldest first. */
  outOfService: Span[];
  /** The time in each phase. An open episode's notes lack that of its present phase. */
  phases: Partial<Record<Phase, number>>;
  /** How long its first drain took. */
  drainTook?: number;
  podsRemoved: number;
  /** The first of those, as `namespace/name`. */
  pods: string[];
  /** The ticket of its latest hold. */
  ticket?: string;
  /** It has served planned work, or waited to. */
  isPlanned?: true;
}

export interface EpisodeRecord extends EpisodeNotes {
  id: string;
  node: string;
  /** As in `lazaret history`. */
  number: number;
  /** See `hardwareOf`. Records that share one of these are of the same hardware. */
  hardware: string[];
  gpus: number;
  openedAt: number;
  /** Neither is set while the episode is open. */
  endedAt?: number;
  outcome?: Outcome;
  /** Of an open episode, by what has happened so far. */
  kind: EpisodeKind;
  /** It ended with a hold, from which a person let it back verified. Earlier failures no longer count against it. */
  isServiced?: true;
  incident?: string;
  /** It only shared in that incident, which is not held against it. */
  isBystander?: true;
  attempts: RecordedAttempt[];
  verifications: RecordedCheck[];
  acts: Act[];
  /** The first few that had a pod in the way of a drain. */
  workloads: Workload[];
}

/** What probation and the rule for repeat offenders read of a record. */
export type PastEpisode = Pick<
  EpisodeRecord,
  'id' | 'kind' | 'machine' | 'hardware' | 'outOfService' | 'openedAt' | 'endedAt' | 'isServiced' | 'isBystander'
>;

/** How large the fleet was from a time on. */
export interface FleetSize {
  at: number;
  nodes: number;
  gpus: number;
}

/** As in `GpuXidError 79`. */
export function faultName({ check, code }: Pick<RecordedFault, 'check' | 'code'>): string {
  return code ? `${check} ${code}` : check;
}
