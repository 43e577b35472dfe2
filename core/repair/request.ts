import type { Ledger } from '../ledger.js';
import type { Effect, Task } from '../policy.js';
import type { Stamp } from '../stamp.js';
import type { TemplateValues } from '../template.js';

export type Purpose = 'repair' | 'external-drain' | 'collect-logs' | 'verify';

/** What is to be ordered. */
export interface OrderPlan {
  purpose: Purpose;
  /** The configured action for a repair, else the purpose. */
  action: string;
  /** A copy of the settings, so that a change of config cannot strand work in flight. */
  task: Task;
  effect?: Effect;
  ladder?: string;
  faultIds: string[];
  /** The stamp of the person's request that it answers. It is from their clock, so it names and does not order. */
  request?: Stamp;
}

/**
 * `intended` is stored before the provider is asked, and becomes `running` once it is known to have heard.
 * `dropped` and `refused` never happened, and spend no attempt.
 */
export type OrderState = 'intended' | 'running' | 'succeeded' | 'failed' | 'dropped' | 'refused';

/** One request to a provider. */
export interface Order extends OrderPlan {
  number: number;
  name: string;
  episode: number;
  values: TemplateValues;
  state: OrderState;
  why?: string;
  createdAt: number;
  wasReady: boolean;
  /** Until then a request that got no answer may still land. */
  leaseUntil?: number;
  /** It was asked for twice, so until then the other copy may land. Its resource keeps that out, and so must stay. */
  echoUntil?: number;
  /** When the node went down for it, else when it finished. */
  effectAt?: number;
  /** Whether `effectAt` is the time that the node went down. */
  wentDown?: true;
  /** When a fault was first reported after that. */
  relapsedAt?: number;
  finishedAt?: number;
  withdrawal?: { since: number; done: boolean };
  /** Whether the node has been seen cordoned since the withdrawal was done. */
  cordonBack?: true;
}

const KEPT_REPAIRS = 100;
const KEPT_OTHERS = 20;

/** Whether it can still happen to the node. */
export function isInFlight(order: Order): boolean {
  return order.withdrawal ? !order.withdrawal.done : order.state === 'intended' || order.state === 'running';
}

export function isAttempt(order: Order): boolean {
  return order.purpose === 'repair' && !['intended', 'dropped', 'refused'].includes(order.state);
}

/** Whether it has finished and its resource is still ours to delete. */
export function lingers(order: Order): boolean {
  const oursToDelete = order.purpose === 'external-drain' || order.task.provider === 'template';
  return oursToDelete && !order.withdrawal && (order.state === 'succeeded' || order.state === 'failed');
}

export function episodeOrders({ orders, episode }: Ledger, purpose?: Purpose): Order[] {
  return orders.filter((order) => order.episode === episode?.number && order.purpose === (purpose ?? order.purpose));
}

export function lastRepair(ledger: Ledger): Order | undefined {
  return episodeOrders(ledger).findLast(isAttempt);
}

/** medik8s' self-node remediator uncordons the node when its resource is deleted, and waits until that has held. */
export function isCordonLent(ledger: Ledger): boolean {
  const repair = lastRepair(ledger);
  return repair?.task.provider === 'template' && repair.withdrawal !== undefined && !repair.cordonBack;
}

/** The latest order of a purpose that was placed since the last repair. */
export function orderSinceRepair(ledger: Ledger, purpose: Purpose): Order | undefined {
  const after = lastRepair(ledger)?.number ?? 0;
  return episodeOrders(ledger, purpose).findLast(
    (order) => order.number > after && order.state !== 'intended' && order.state !== 'dropped',
  );
}

/** Whether a person has asked for a retry since it finished. */
export function wasRetried(ledger: Ledger, order: Order): boolean {
  return (ledger.episode?.retriedAt ?? 0) >= (order.finishedAt ?? Infinity);
}

export function withOrder(ledger: Ledger, changed: Order): Ledger {
  const orders = [...ledger.orders.filter((order) => order.number !== changed.number), changed];
  orders.sort((a, b) => a.number - b.number);
  const repairs = orders.filter(isAttempt).slice(-KEPT_REPAIRS);
  const others = orders.filter((order) => !isAttempt(order)).slice(-KEPT_OTHERS);
  return {
    ...ledger,
    orders: orders.filter((order) => repairs.includes(order) || others.includes(order) || lingers(order)),
    ordersPlaced: Math.max(ledger.ordersPlaced, changed.number),
  };
}

/** Forgets an intent whose request is known to have had no effect. The next try reads the config anew. */
export function withoutIntent(ledger: Ledger, intent: Order): Ledger {
  const orders = ledger.orders.filter(
    ({ number, state, leaseUntil }) =>
      number !== intent.number || state !== 'intended' || leaseUntil !== intent.leaseUntil,
  );
  if (orders.length === ledger.orders.length) return ledger;
  // The name is used again, so that an error that quotes it stays the same error.
  const reusable = intent.number === ledger.ordersPlaced && intent.number > ledger.attemptsResetAt;
  return { ...ledger, orders, ordersPlaced: ledger.ordersPlaced - Number(reusable) };
}
