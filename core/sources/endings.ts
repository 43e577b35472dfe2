/** Alerts and Kubernetes Events never say that a node is well. This is what ends their faults instead. */
import type { HealthEvent } from '../event.js';
import type { Findings } from '../faults/findings.js';
import type { Episode, Ledger } from '../ledger.js';
import { millisecondsOf } from '../stamp.js';

export const ALERT_AGENT = 'alertmanager';

/** The key, in an event's metadata, that says `repair` if no healthy event will follow. */
export const CLEARED_BY = 'lazaret.dev/cleared-by';

const MAX_ALERT_CHECKS = 20;

export function isClearedByRepair({ metadata }: HealthEvent): boolean {
  return metadata[CLEARED_BY] === 'repair';
}

/** Adds the checks of the alerts that keep the node out now, and that end by resolving. */
export function withAlertChecks({ alertChecks = [] }: Episode, { cordoning }: Findings): Pick<Episode, 'alertChecks'> {
  const firing = cordoning.filter(({ fault: { event } }) => event.agent === ALERT_AGENT && !isClearedByRepair(event));
  const checks = new Set([...alertChecks, ...firing.map(({ fault }) => fault.check)]);
  return checks.size > 0 ? { alertChecks: [...checks].slice(0, MAX_ALERT_CHECKS) } : {};
}

/** Whether an alert that the node was out for resolved before that time. */
export function resolvedBefore({ clears, episode }: Ledger, time: number): boolean {
  return clears.some(({ check, at, faultId }) => {
    const isOfAlert = faultId === undefined && episode?.alertChecks?.includes(check);
    return isOfAlert && millisecondsOf(at) >= (episode?.openedAt ?? 0) && millisecondsOf(at) < time;
  });
}
