import { actionAskedBy, entityValues, type HealthEvent } from '../event.js';
import { bootIdOf, isReady, type Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import type { Task } from '../policy.js';
import type { OpenSituation } from '../situation.js';
import { lookupsIn, type TemplateValues } from '../template.js';
import { clip, digest } from '../text.js';
import { episodeRequests, lastRepair } from './episode-requests.js';
import { isAttempt, type ProviderRequest, type RequestPlan } from './request.js';

/** A provider has this long to take a request. */
export const REQUEST_DEADLINE_MS = 10_000;
/** After this long, a call that got no answer can no longer land. */
export const LEASE_MS = REQUEST_DEADLINE_MS + 5000;

type FaultValues = Pick<
  TemplateValues,
  'agent' | 'checkName' | 'message' | 'recommendedAction' | 'errorCodes' | 'gpuUuids' | 'pciBusIds'
>;

/** The request to store before a provider is asked. An intent that got no answer is taken up again, name and all. */
export function intend(
  current: OpenSituation,
  plan: RequestPlan,
  where: { namespace: string; pods: string[] },
  now: number,
): ProviderRequest {
  const { ledger, node, episode, controls } = current;
  const leaseUntil = now + LEASE_MS;
  const unanswered = episodeRequests(ledger).find((request) => request.state === 'intended');
  // Its time starts again, or after a long outage it would be requested and at once withdrawn.
  if (unanswered) return { ...unanswered, createdAt: now, leaseUntil, echoUntil: leaseUntil };

  const number = ledger.ordersPlaced + 1;
  const name = requestName(node, number, controls.restore?.noticedAt);
  const values: TemplateValues = {
    ...faultValues(ledger, plan),
    ...namedValues(current, plan),
    ...where,
    name,
    node: node.metadata.name,
    nodeUid: node.metadata.uid,
    providerId: node.spec.providerID ?? '',
    bootId: bootIdOf(node),
    action: plan.action,
    attempt: String(ledger.orders.filter(isAttempt).length + 1),
  };
  const before = episodeRequests(ledger, plan.purpose).at(-1);
  return {
    ...plan,
    ...(before?.ending === 'busy' && { busySince: before.busySince ?? before.createdAt }),
    number,
    name,
    episode: episode.number,
    values,
    state: 'intended',
    createdAt: now,
    wasReady: isReady(node),
    leaseUntil,
  };
}

/** What templates may say of the faults. Those of a verification are gone, so it takes them from the repair. */
function faultValues(ledger: Ledger, plan: RequestPlan): FaultValues {
  const repair = plan.purpose === 'verify' && lastRepair(ledger);
  if (repair) return repair.values;
  const events = eventsOf(ledger, plan);
  const distinct = (texts: string[]): string[] =>
    [...new Set(texts)]
      .sort()
      .slice(0, 64)
      .map((text) => clip(text, 128));
  const [first] = events;
  const gpuUuids = events.map((event) => entityValues(event, 'GPU_UUID'));
  return {
    agent: clip(first?.agent ?? '', 256),
    checkName: clip(first?.checkName ?? '', 256),
    message: clip(first?.message ?? '', 1024),
    recommendedAction: clip(first ? actionAskedBy(first) : '', 256),
    errorCodes: distinct(events.flatMap((event) => event.errorCode)),
    // An empty list means every GPU, as when a person asks for a reset.
    gpuUuids: gpuUuids.every((uuids) => uuids.length > 0) ? distinct(gpuUuids.flat()) : [],
    pciBusIds: distinct(events.flatMap((event) => entityValues(event, 'PCI'))),
  };
}

/** What the task's template asks for by name. A repair also keeps the metadata that its verification will ask for. */
function namedValues(
  { ledger, node, policy }: OpenSituation,
  plan: RequestPlan,
): Pick<TemplateValues, 'lookups' | 'event'> {
  const { task, purpose } = plan;
  const tasks: (Task | undefined)[] = [task, purpose === 'repair' ? policy.recovery.verify : undefined];
  const before = purpose === 'verify' ? lastRepair(ledger)?.values : undefined;
  const [event] = eventsOf(ledger, plan);
  const sources = { labels: node.metadata.labels ?? {}, metadata: event?.metadata ?? {} };
  const found = lookupsIn(tasks.map((one) => one && 'template' in one && one.template)).map(
    ({ variable, source, key }) => {
      const earlier = source === 'metadata' ? before?.lookups?.[variable] : undefined;
      return [
        variable,
        earlier ?? (Object.hasOwn(sources[source], key) ? clip(sources[source][key] ?? '', 1024) : ''),
      ] as const;
    },
  );
  const wantsEvent = tasks.some((one) => one?.provider === 'resource' && one.goTemplate);
  return {
    ...(found.length > 0 && { lookups: Object.fromEntries(found) }),
    ...(wantsEvent && event && { event: before?.event ?? JSON.stringify(event) }),
  };
}

/** The one whose ladder is being climbed comes first. */
function eventsOf(ledger: Ledger, { faultIds, ladder }: RequestPlan): HealthEvent[] {
  const leads = (event: HealthEvent): number => Number(actionAskedBy(event) === ladder);
  const events = ledger.faults.filter((fault) => faultIds.includes(fault.id)).map((fault) => fault.event);
  return events.sort((a, b) => leads(b) - leads(a));
}

/** Valid as a resource name and as a label value for any node name. After a restore numbers come again, and names do not. */
export function requestName(node: Node, number: number, restoredAt?: number): string {
  const stem = node.metadata.name.replaceAll('.', '-').slice(0, 30).replace(/-+$/, '');
  return `lazaret-${stem}-${digest(`${node.metadata.uid}${restoredAt ?? ''}`, 8)}-${number}`;
}
