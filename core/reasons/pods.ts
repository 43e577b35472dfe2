import { timeText } from '../duration.js';

/** Why the API server would not remove a pod. `detail` is in its own words. */
export type Refusal =
  { code: 'budget' | 'refused'; detail: string } | { code: 'several-budgets' | 'namespace-terminating' };

/** Why a drain treats a pod as it does. */
export type PodReason =
  | Refusal
  | { code: keyof typeof PLAIN }
  | { code: 'eviction-due' | 'deletion-due'; at: number }
  | { code: 'lost'; what: 'node' | 'GPU' }
  | { code: 'stuck-terminating'; finalizers: string[] };

/** `doubt` says why the volume could not be told from those of the pods that stay. */
export interface VolumeReason {
  code: 'volume-attached';
  until: number;
  doubt?: string;
}

export type DrainReason = PodReason | VolumeReason;
export type DrainCode = DrainReason['code'];

const PLAIN = {
  finished: 'has finished',
  mirror: 'is a mirror pod',
  'daemon-set': 'belongs to a DaemonSet',
  'system-namespace': 'is in a system namespace',
  'own-job': 'is one of our Jobs',
  lifeline: 'runs Lazaret, and tolerates the cordon',
  'other-gpu': 'does not hold the GPU',
  unreachable: 'is past its deadline on an unreachable node',
  'may-finish': 'may run to its end',
  'keeps-data': 'has data in an emptyDir, and may run to its end',
  endless: 'will not end by itself, and no policy removes it',
  'endless-with-data': 'will not end by itself, and has data in an emptyDir',
  'keeps-coming-back': 'tolerates the cordon, and such pods keep coming back',
  evicting: 'is being evicted',
  deleting: 'is being deleted',
  forced: 'is being deleted on request',
  terminating: 'is terminating',
};

/** What follows the name of the pod or volume. */
export function drainReasonText(reason: DrainReason): string {
  switch (reason.code) {
    case 'eviction-due':
      return `will be evicted at ${timeText(reason.at)}`;
    case 'deletion-due':
      return `will be deleted at ${timeText(reason.at)}`;
    case 'lost':
      return `has lost its ${reason.what}, and is being evicted`;
    case 'stuck-terminating':
      return `is stuck terminating${reason.finalizers.length > 0 ? ` (finalizers: ${reason.finalizers.join(', ')})` : ''}`;
    case 'budget':
      return `is protected by a PodDisruptionBudget: ${reason.detail}`;
    case 'several-budgets':
      return 'cannot be evicted: more than one PodDisruptionBudget selects it';
    case 'namespace-terminating':
      return 'is in a namespace that is being deleted';
    case 'refused':
      return `was refused: ${reason.detail}`;
    case 'volume-attached': {
      const doubt = reason.doubt ? ` (it may belong to a pod that stays: ${reason.doubt})` : '';
      return `has until ${timeText(reason.until)} to detach${doubt}`;
    }
    default:
      return PLAIN[reason.code];
  }
}

/** A report lists pods or, once those have gone, volumes. */
export function kindOfBlockers(codes: DrainCode[] = []): 'pod' | 'volume' {
  return codes.includes('volume-attached') ? 'volume' : 'pod';
}
