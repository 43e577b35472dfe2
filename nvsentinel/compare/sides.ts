import type { Counted } from '../../core/faults/findings.js';
import type { Finding } from './causes.js';
import type { Setting } from './difference.js';
import { faultsFrom, whyOnlyTheirs } from './fault-causes.js';
import type { Shadow } from './shadow.js';
import type { Reported, TheirQuarantine } from './their-quarantine.js';

/** A node that both systems hold. */
export interface Sides {
  theirs: TheirQuarantine;
  shadow: Shadow;
  setting: Setting;
}

/** That the two differ, whether or not the cause is known. */
export interface Verdict {
  cause: Finding;
}

/** Why their event is no ground for Lazaret to drain or repair, if it is none. */
export function whyUntreated(fault: Reported, { theirs, shadow }: Sides): Verdict | undefined {
  const { counting, cordoning } = shadow.findings;
  if (shadow.isOptedOut) return { cause: 'opt-out' };
  if (faultsFrom(fault, cordoning, shadow).length > 0) return undefined;
  if (faultsFrom(fault, counting, shadow).length > 0) return { cause: 'taint-only' };
  return { cause: theirs.lists(fault) ? whyOnlyTheirs(fault, shadow) : 'cleared-fault' };
}

/** The fault's report, if it is part of their present quarantine. */
export function takenNow(counted: Counted, { theirs, shadow }: Sides): Reported | undefined {
  const origin = shadow.originOf(counted);
  return origin?.status && origin.at >= theirs.first.at ? origin : undefined;
}
