import { actionAskedBy, entityValues } from '../event.js';
import { bootIdOf, isReady, type Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import type { Case } from '../situation.js';
import type { TemplateValues } from '../template.js';
import { clip, digest, printable } from '../text.js';
import { episodeOrders, isAttempt, lastRepair, type Order, type OrderPlan, type OrderState } from './request.js';

/** A provider has this long to take a request. */
export const REQUEST_DEADLINE_MS = 10_000;
/** After this long, a call that got no answer can no longer land. */
export const LEASE_MS = REQUEST_DEADLINE_MS + 5000;

/** What a provider says of an order. */
export interface Observation {
  state: 'absent' | 'running' | 'succeeded' | 'failed';
  why?: string;
}

type FaultValues = Pick<
  TemplateValues,
  'agent' | 'checkName' | 'message' | 'recommendedAction' | 'errorCodes' | 'gpuUuids' | 'pciBusIds'
>;

/** The order to store before a provider is asked. An intent that got no answer is taken up again, name and all. */
export function intend(
  current: Case,
  plan: OrderPlan,
  where: { namespace: string; pods: string[] },
  now: number,
): Order {
  const { ledger, node, episode } = current;
  const leaseUntil = now + LEASE_MS;
  const unanswered = episodeOrders(ledger).find((order) => order.state === 'intended');
  // Its time starts again, or after a long outage it would be requested and at once withdrawn.
  if (unanswered) return { ...unanswered, createdAt: now, leaseUntil, echoUntil: leaseUntil };

  const number = ledger.ordersPlaced + 1;
  const name = orderName(node, number);
  const values: TemplateValues = {
    ...faultValues(ledger, plan),
    ...where,
    name,
    node: node.metadata.name,
    nodeUid: node.metadata.uid,
    providerId: node.spec.providerID ?? '',
    bootId: bootIdOf(node),
    action: plan.action,
    attempt: String(ledger.orders.filter(isAttempt).length + 1),
  };
  return {
    ...plan,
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
function faultValues(ledger: Ledger, plan: OrderPlan): FaultValues {
  const repair = plan.purpose === 'verify' && lastRepair(ledger);
  if (repair) return repair.values;
  const events = ledger.faults.filter((fault) => plan.faultIds.includes(fault.id)).map((fault) => fault.event);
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
    // An empty list means every GPU, which is right when a fault names none.
    gpuUuids: gpuUuids.every((uuids) => uuids.length > 0) ? distinct(gpuUuids.flat()) : [],
    pciBusIds: distinct(events.flatMap((event) => entityValues(event, 'PCI'))),
  };
}

/** Valid as a resource name and as a label value for any node name. */
export function orderName(node: Node, number: number): string {
  const stem = node.metadata.name.replaceAll('.', '-').slice(0, 30).replace(/-+$/, '');
  return `lazaret-${stem}-${digest(node.metadata.uid, 8)}-${number}`;
}

/** The order after its provider was asked about it at `askedAt`. */
export function afterObservation(order: Order, seen: Observation, node: Node | undefined, askedAt: number): Order {
  const echoing = askedAt < (order.echoUntil ?? 0);
  const mayStillLand = echoing || (seen.state === 'absent' && askedAt < (order.leaseUntil ?? 0));
  if (order.withdrawal) {
    // A finished resource is harmless, except that a medik8s remediator acts until its resource is gone.
    const over = seen.state === 'absent' || (seen.state !== 'running' && order.task.provider !== 'template');
    if (order.withdrawal.done || !over || mayStillLand) return order;
    return { ...order, withdrawal: { ...order.withdrawal, done: true }, finishedAt: order.finishedAt ?? askedAt };
  }
  if (order.state !== 'intended' && order.state !== 'running') return order;

  switch (seen.state) {
    case 'running':
      return { ...order, state: 'running', leaseUntil: undefined };
    case 'succeeded':
    case 'failed':
      return finish(order, seen.state, seen.why, askedAt);
    case 'absent':
      if (echoing) return order;
      // Kubernetes removes the request together with the Node.
      if (order.state === 'running' && order.effect === 'replace' && node?.metadata.uid !== order.values.nodeUid)
        return finish(order, 'succeeded', undefined, askedAt);
      if (order.state === 'running') return finish(order, 'failed', seen.why ?? 'its request was deleted', askedAt);
      if (hasRebooted(order, node))
        return finish(order, 'failed', 'the node rebooted and the request is gone', askedAt);
      return mayStillLand ? order : finish(order, 'dropped', 'its request never arrived', askedAt);
  }
}

export function finish(order: Order, state: OrderState, why: string | undefined, now: number): Order {
  return { ...order, state, why: why && clip(printable(why), 500), finishedAt: now, leaseUntil: undefined };
}

export function hasRebooted(order: Order, node: Node | undefined): boolean {
  return node?.metadata.uid === order.values.nodeUid && bootIdOf(node) !== order.values.bootId;
}
