/** A request's object carries its own record, so that a database that has lost the request can take it up again. */
import type { Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { withRequest } from '../repair/episode-requests.js';
import { intend } from '../repair/intent.js';
import { finish, isInFlight, type ProviderRequest, type Purpose, type RequestPlan } from '../repair/request.js';
import type { OpenSituation } from '../situation.js';

export const REQUEST_ANNOTATION = 'lazaret.dev/request';

export type RequestRecord = Pick<
  ProviderRequest,
  'episode' | 'purpose' | 'action' | 'ladder' | 'faultIds' | 'request' | 'wasReady'
> & { nodeUid: string; bootId: string };

/** An object in the cluster that has our label. The first release wrote no record. */
export interface FoundRequest {
  name: string;
  createdAt: number;
  record?: RequestRecord;
}

export function recordOfRequest(whole: ProviderRequest): RequestRecord {
  const { episode, purpose, action, ladder, faultIds, request, wasReady, values } = whole;
  return {
    episode,
    purpose,
    action,
    ladder,
    faultIds,
    request,
    wasReady,
    nodeUid: values.nodeUid,
    bootId: values.bootId,
  };
}

/** Undefined if the config no longer has it. */
export function planOf(
  { purpose, action, ladder, faultIds, request }: RequestRecord,
  policy: Policy,
): RequestPlan | undefined {
  const { remediation, recovery, drain } = policy;
  const repair = Object.hasOwn(remediation.actions, action) ? remediation.actions[action] : undefined;
  const tasks = {
    repair,
    verify: recovery.verify,
    'collect-logs': remediation.collectLogs,
    'external-drain': drain.external?.task,
  };
  const task = tasks[purpose];
  return (
    task && {
      purpose,
      action,
      ladder,
      faultIds,
      request,
      task,
      ...(purpose === 'repair' && { effect: repair?.effect }),
    }
  );
}

/** It counts as running, whatever its object says. The workflow reads its verdict as for any other. */
export function adoptRequest(
  current: OpenSituation,
  { name, createdAt, record }: FoundRequest,
  namespace: string,
): Ledger {
  const plan = record && planOf(record, current.policy);
  if (!plan) return current.ledger;
  const ledger = endOvertaken(current.ledger, current.now, plan.purpose);
  const intent = intend({ ...current, ledger }, plan, { namespace, pods: [] }, createdAt);
  return withRequest(ledger, {
    ...intent,
    name,
    values: { ...intent.values, name, bootId: record.bootId },
    state: 'running',
    wasReady: record.wasReady,
    leaseUntil: undefined,
    // It may have waited long to begin, and must not be withdrawn the moment that it is adopted.
    begunAt: current.now,
  });
}

/** A node has one request in flight at a time. So those of past episodes have ended, and all have if `next` follows. */
export function endOvertaken(ledger: Ledger, now: number, next?: Purpose): Ledger {
  const end = (request: ProviderRequest): ProviderRequest => {
    const isCurrent = request.episode === ledger.episode?.number;
    if (!isInFlight(request) || (isCurrent && !next)) return request;
    const { purpose, withdrawal } = request;
    const ledOn = isCurrent && (purpose === 'external-drain' || (purpose === 'repair' && next === 'verify'));
    const ended = ledOn
      ? finish(request, 'succeeded', undefined, now)
      : finish({ ...request, inconclusive: true }, 'failed', { code: 'lost-in-restore' }, now);
    return { ...ended, withdrawal: withdrawal && { ...withdrawal, done: true } };
  };
  return { ...ledger, orders: ledger.orders.map(end) };
}
