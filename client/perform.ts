import { includesRole, type Caller, type Role } from '../core/roles.js';
import { isNodeName } from '../core/selector.js';
import { clip } from '../core/text.js';
import type { Ending, Order } from '../platform/store/audit.js';
import type { Store } from '../platform/store/store.js';
import { contextFor, type Context, type Installation } from './context.js';
import { asOperationError, OperationError } from './errors.js';
import { operationsOver, type Operations } from './operations/index.js';
import { readInput } from './operations/input.js';
import { roleNeeded, type Operation } from './operations/operation.js';

/** One call of an operation, with its input as it was written. */
export interface Call {
  name: string;
  operation: Operation;
  written: object;
  caller: Caller;
  warn: (text: string) => void;
}

/** Whoever can write to MongoDB can do anything, under any name. */
export function directOperations(installation: Installation, by: string, warn: Call['warn']): Operations {
  const caller: Caller = { name: by, role: 'admin', verified: false };
  return operationsOver((name, operation, written) =>
    perform(installation, { name, operation, written, caller, warn }),
  );
}

/** The one way to an operation, through the API or not. It throws only `OperationError`s. */
export async function perform(installation: Installation, call: Call): Promise<unknown> {
  const { operation, caller, warn } = call;
  const { store } = installation;
  const context = contextFor(installation, caller, warn);
  try {
    const input = await admit(call, context).catch(async (cause: unknown) => {
      throw await noteRefusal(store, call, asOperationError(cause));
    });
    const run = (): Promise<unknown> => operation.run(context, input);
    if (operation.role === 'viewer') return await run();
    return await audited(store, orderOf(call), run, { warn, nodesOf: (result) => operation.nodesOf?.(result) });
  } catch (cause) {
    throw asOperationError(cause);
  }
}

/** Does the work between the two writes of its record. */
export async function audited<Result>(
  store: Store,
  order: Order,
  work: () => Promise<Result>,
  { warn, nodesOf }: { warn: Call['warn']; nodesOf?: (result: Result) => string[] | undefined },
): Promise<Result> {
  const record = await store.audit.begin(order);
  const end = (ending: Ending): Promise<void> =>
    record(ending).catch((cause) => warn(`the audit lacks this order's outcome: ${asOperationError(cause).message}`));
  const result = await work().catch(async (cause: unknown) => {
    const { status, message } = asOperationError(cause);
    await end({ outcome: status < 500 ? 'refused' : 'failed', error: clip(message, 500) });
    throw cause;
  });
  await end({ outcome: 'done', nodes: nodesOf?.(result) });
  return result;
}

/** Records a refused order, or a read that was not allowed, and hands the error back. It stands even if MongoDB is down. */
export async function noteRefusal(store: Store, call: Call, error: OperationError): Promise<OperationError> {
  const isDenial = error.code === 'unauthenticated' || error.code === 'forbidden';
  if (error.status >= 500 || (!isDenial && call.operation.role === 'viewer')) return error;
  await store.audit
    .refuse(orderOf(call), clip(error.message, 500), call.caller.role !== undefined)
    .catch((cause) => call.warn(`the audit lacks this refusal: ${asOperationError(cause).message}`));
  return error;
}

async function admit({ operation, written, caller }: Call, context: Context): Promise<Record<string, unknown>> {
  requireRole(caller, operation.role, 'do this');
  const input = readInput(operation, written);
  if (operation.adminTo) requireRole(caller, await roleNeeded(operation, input, context), operation.adminTo.what);
  return input;
}

function requireRole({ name, role }: Caller, needed: Role, what: string): void {
  if (includesRole(role, needed)) return;
  throw new OperationError('forbidden', `${name} has the role ${role ?? 'none'}, and it takes ${needed} to ${what}`);
}

/** The input may be anything yet, so only its known fields are kept, and little of each. */
function orderOf({ name, operation, written, caller }: Call): Order {
  const given = Object.entries(written).filter(([key]) => Object.hasOwn(operation.input.shape, key));
  const { node, reason = '', ...terms } = Object.fromEntries(given.flatMap(([key, value]) => termOf(key, value)));
  return {
    by: caller.name,
    verified: caller.verified,
    via: caller.address === undefined ? 'direct' : 'api',
    address: caller.address,
    action: operation.action ?? name,
    nodes: node !== undefined && isNodeName(node) ? [node] : [],
    reason,
    terms,
  };
}

function termOf(key: string, value: unknown): [string, string][] {
  const words = [value].flat().filter((one) => one === true || typeof one === 'string' || typeof one === 'number');
  return words.length > 0 ? [[key, clip(words.join(', '), 1000)]] : [];
}
