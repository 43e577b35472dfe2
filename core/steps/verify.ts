import { hasFailed } from '../recovery/past.js';
import { lastRepair } from '../repair/episode-requests.js';
import { repairOnTrial, shortfall, verificationOf } from '../repair/verification.js';
import type { OpenSituation } from '../situation.js';
import { park, send, wait, type Step } from './step.js';

/** The last step before a release. A failure counts against the last repair; with none to blame, a person decides. */
export function verify(current: OpenSituation): Step | undefined {
  const { ledger, node, episode, policy, now } = current;
  const checks = checksDue(current);
  if (!checks) return undefined;
  const repair = repairOnTrial(ledger);
  const lacking = shortfall(ledger, node, policy);
  if (lacking) {
    const until = (episode.shortSince ?? now) + policy.recovery.timeout;
    if (now >= until && !repair) return park({ code: 'still-short', lacking });
    return (repair ? wait : park)({ code: 'shortfall', lacking, until }, until > now ? until : undefined);
  }
  const task = policy.recovery.verify;
  const verification = verificationOf(ledger);
  if (!task || checks !== 'all' || verification?.state === 'succeeded') return undefined;
  if (verification?.state === 'refused') return park({ code: 'refused', action: 'verify', why: verification.why });
  if (verification?.state === 'failed' && !repair) return park({ code: 'unverified', why: verification.why });
  return send({ purpose: 'verify', action: 'verify', task, faultIds: [] });
}

/** `basic` is that the node is Ready and has its GPUs. `all` adds the task `recovery.verify`. */
function checksDue({ ledger, episode, record, policy }: OpenSituation): 'all' | 'basic' | undefined {
  const { verifyOn, verifyGpuReset } = policy.recovery;
  const repair = lastRepair(ledger);
  if (episode.recheck && record?.cordon) return 'all';
  const hasClearedItself = record?.cordon && hasFailed(episode) && repair?.state !== 'succeeded';
  if (hasClearedItself && verifyOn.includes('self-clear')) return 'all';
  if (!repair) return undefined;
  return verifyOn.includes('repair') && (repair.effect !== 'gpu-reset' || verifyGpuReset) ? 'all' : 'basic';
}
