import type { DrainProgress } from './drain/progress.js';
import type { Entity, HealthEvent } from './event.js';
import type { Symptom } from './incidents/incident.js';
import type { KarpenterDeadline } from './karpenter.js';
import type { Taint } from './kubernetes.js';
import type { Gate } from './limits/gates.js';
import type { FinishedWork, PlannedWork } from './maintenance/work.js';
import type { Series } from './patterns/series.js';
import type { Outcome } from './phases.js';
import type { ProviderRequest } from './repair/request.js';
import type { Act, EpisodeNotes } from './report/record.js';
import { earliest, latest, NEVER, type Stamp } from './stamp.js';
import type { Problem, Status } from './status.js';
import type { Membership, Workload } from './workloads/workload.js';

/** Everything known about one node name. It outlives workflow runs and machines. Times are epoch milliseconds. */
export interface Ledger {
  node: string;
  faults: Fault[];
  clears: Clear[];
  /** Per check, the time of the newest clear that was forgotten for lack of room. Older faults are not taken in. */
  floors: { check: string; at: Stamp }[];
  /** The same for every check. It also keeps out the faults of earlier machines. */
  floor: Stamp;
  /** What patterns remember of recent events. Only the fold writes it. */
  evidence?: Series[];
  machine?: { uid: string; seenAt: Stamp };
  /** The types of the Node conditions that we publish, stored before they are written. The first release had none. */
  ownConditions?: { machineUid: string; types: string[] };
  hold?: Hold;
  planned?: PlannedWork;
  /** For each of the last few maintenances, what came of its work here. */
  finishedWork?: FinishedWork[];
  episode?: Episode;
  /** People's commands, for the record of the episode that they belong to. */
  acts?: Act[];
  lastEpisode?: { number: number; outcome: Outcome; endedAt: number };
  /** When it was last handed back to NVSentinel. */
  handedBackAt?: number;
  replaced?: { uid: string; at: number };
  orders: ProviderRequest[];
  ordersPlaced: number;
  /** Requests up to this number no longer count as attempts. */
  attemptsResetAt: number;
  /** Whether a fault counts, or may count and has yet to be looked at. A request for a repair is none. */
  faulty: boolean;
  /** Whether it has a new fault that neither the breaker's pass nor its workflow has looked at. */
  urgent: boolean;
  /** Since when it has awaited its first marks with no limit holding it. */
  awaitsMarksSince?: number;
  status?: Status;
  problem?: Problem;
}

/** A fault's reports of one gravity. */
export interface Variant {
  /** The latest report, with only this fault's error code. */
  event: HealthEvent;
  /** The first and the latest few, oldest first. With these a late clear can tell when the fault came back. */
  sightings: Stamp[];
  /** The latest sighting with another action. A rule set is known to have matched only after it. */
  changedAfter?: Stamp;
  /** When the first report like this arrived, if that was not `event`. */
  heardAt?: Stamp;
}

/** A fault is its gravest variant that has not been cleared. */
export interface Fault extends Variant {
  id: string;
  check: string;
  /** The other variants, gravest first. A clear that is older than they are leaves them. */
  milder?: Variant[];
  /** A Node condition that only a repair clears has been seen to outlast its `for`. */
  lasted?: true;
  /** Stands for faults that had no room of their own. */
  overflow?: true;
}

/** A healthy report, or with `faultId` a dismissal. It removes sightings before `at`. */
export interface Clear {
  check: string;
  at: Stamp;
  codes: string[];
  entities: Entity[];
  faultId?: string;
  /** As in an event. */
  sentAs?: Stamp;
}

export interface Hold {
  ticket: string;
  by: string;
  /** When it was set, which tells the machine that it is for. */
  at?: number;
  until?: number;
  drain?: true;
  /** A person has asked for the node back, verified. The hold lasts until the machine is up. */
  lifted?: { at: number };
  machine?: HeldMachine;
}

/** What has been seen of a machine on hold. */
export interface HeldMachine {
  gpus: number;
  bootId: string;
  /** This boot is known to have lasted until then. */
  upUntil: number;
  /** If it began during the hold: when it was first seen, and how long those before it are known to have lasted. */
  bootSeenAt?: number;
  earlierBootsUntil?: number;
}

/** One trip out of service. */
export interface Episode {
  number: number;
  machineUid: string;
  openedAt: number;
  /** For rule sets with a `for`: since when each has matched without a gap, and the newest fault seen to do so. */
  streaks: { ruleSet: string; since: Stamp; through: Stamp }[];
  /** A permit is good only for the current round, so raising the round gives it back for certain. */
  rounds: Record<Gate, number>;
  /** The GPUs that the Node had when the episode opened, unhealthy ones included. */
  gpusBefore: number;
  quarantinedAt?: number;
  notes?: EpisodeNotes;
  /** Its faults that an incident rule is about. */
  symptoms?: Symptom[];
  /** The name of the latest incident that it has been part of. */
  incident?: string;
  /** It has had a fault that no incident rule is about, or a repair. */
  hasOwnTrouble?: true;
  /** The last boot that was seen while we only watched, and when it followed another. It dates NVSentinel's reboots. */
  watchedBoot?: { id: string; since?: number };
  /** Only shown. No decision reads it. */
  karpenterDeadline?: KarpenterDeadline;
  /** Only shown too. */
  clashes?: Clash[];
  /** Set from an opt-out until our marks are whole again. Marks lost meanwhile are no override. */
  stoodAside?: true;
  /** The Node had our marks, and this ledger knew nothing of them. */
  orphaned?: true;
  /** When marks were last sent to the Node while it had none. Nothing from before lies behind those. */
  markedAfreshAt?: number;
  /** The Node had marks when the database was restored, so more may have been done to it than this ledger knows. */
  restored?: {
    /** Its last repair is known, and may lead to its release. */
    isFollowed: boolean;
    /** Until then a repair that left no object in the cluster may be under way. */
    mayLandUntil?: number;
  };
  /** When a person last told this very node to go on. */
  vouchedAt?: number;
  /** A person has accepted that Lazaret goes down with this node. */
  lifelinesRisked?: true;
  drain?: DrainProgress;
  drainForcedAt?: number;
  noticeGiven?: true;
  /** The workloads whose pods on other nodes may have this node's notice. */
  gangsNoticed?: Membership[];
  /** The first few workloads that had a pod in the way of a drain. Only shown. */
  workloads?: Workload[];
  /** Until then an eviction, deletion or notice may still land, so the node is not released. */
  drainLeaseUntil?: number;
  clearSince?: number;
  /** The checks of the alerts that have kept the node out. An alert also resolves because its node is down. */
  alertChecks?: string[];
  retriedAt?: number;
  /** Marks that were sent for this version of the Node. With no answer, they may land on it until the lease ends. */
  marking?: {
    resourceVersion: string;
    leaseUntil: number;
    /** Until they have been seen whole, a missing one may be admission's doing and not a person's. */
    unverified?: true;
  };
  /** What admission control took out of our last patch. `lifting` if that was a release. */
  stripped?: { what: string[]; at: number; lifting: boolean };
  /** A neighbour's uncordon, until the node is cordoned again. Without `putBack` it waits for the verification. */
  uncordon?: { at: number; putBack?: true };
  /** The boot on which an uncordon was put back. The next is a person's. */
  cordonedAgainOn?: string;
  /** Until then a release that got no answer may still land, so no repair starts. */
  releaseLeaseUntil?: number;
  /** A person released the node, which skips settling and verification. */
  waived?: true;
  /** A verification is owed, and requests up to the number `after` are none. `byPerson` lasts until a fault returns. */
  recheck?: { after: number; byPerson?: true };
  /** What the machine's earlier failures call for: `settle` with no fault, or a person. */
  probation?: { returns: number; settle: number };
  offences?: { failures: number; within: number };
  /** A person has let it back from a hold, to be verified. */
  isServiced?: true;
  /** Since when a node with no fault has been not Ready, or short of GPUs. */
  shortSince?: number;
  /** The whole node has been drained. */
  emptied?: true;
  /** It was on hold at the last look. */
  onHold?: true;
  bootedOnHoldAt?: number;
  ending?: 'overridden' | 'node-gone';
  /** Our marks that someone has removed. If they come back before we have let go, they are theirs. */
  takenBack?: MissingMarks;
  /** A new fault came before an override had ended, so the missing marks are to be put back. */
  retaken?: true;
}

/** A mark that was not set, because the Node has another writer's value in its place. */
export interface Clash {
  kind: 'taint' | 'label' | 'annotation';
  /** Of a taint, its key and effect. */
  key: string;
}

export interface MissingMarks {
  cordon: boolean;
  taints: Taint[];
}

export function emptyLedger(node: string): Ledger {
  return {
    node,
    faults: [],
    clears: [],
    floors: [],
    floor: NEVER,
    ownConditions: { machineUid: '', types: [] },
    orders: [],
    ordersPlaced: 0,
    attemptsResetAt: 0,
    faulty: false,
    urgent: false,
  };
}

export function withEpisode(ledger: Ledger, change: Partial<Episode>): Ledger {
  return ledger.episode ? { ...ledger, episode: { ...ledger.episode, ...change } } : ledger;
}

/** With any gravity, as is `lastSeen`. */
export function firstSeen(fault: Fault): Stamp {
  return fault.milder ? earliest([fault, ...fault.milder].map(firstSighting)) : firstSighting(fault);
}

export function lastSeen(fault: Fault): Stamp {
  return fault.milder ? latest([fault, ...fault.milder].map(lastSighting)) : lastSighting(fault);
}

export function firstSighting({ sightings, event }: Variant): Stamp {
  return sightings[0] ?? event.generatedTimestamp;
}

/** Of a fault, the last time that it was reported at its gravest. */
export function lastSighting({ sightings, event }: Variant): Stamp {
  return sightings.at(-1) ?? event.generatedTimestamp;
}
