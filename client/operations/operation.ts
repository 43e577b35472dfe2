import type { z } from 'zod';
import type { Role } from '../../core/roles.js';
import type { Context } from '../context.js';

export interface Operation<Input extends z.ZodObject = z.ZodObject, Result = unknown> {
  summary: string;
  method: 'GET' | 'POST';
  /** Under `/api/v1`. A `{field}` is taken from the input; the other fields are the query of a GET, or the body of a POST. */
  path: string;
  /** The least. All that needs more than `viewer` is an order, and goes into the audit. */
  role: Role;
  /** What can destroy work or lift a limit needs `admin`. Here go the uses of an operator's order that can. */
  adminTo?: { what: string; applies(input: z.output<Input>, context: Context): boolean | Promise<boolean> };
  input: Input;
  output: z.ZodType;
  /** For the audit, if not the operation's name. */
  action?: string;
  /** For the audit: the nodes that an order has changed, if its input has no `node`. */
  nodesOf?(result: Result): string[];
  run(context: Context, input: z.output<Input>): Promise<Result>;
}

/** Has the compiler hold `run` to the schemas. */
export function operation<Input extends z.ZodObject, Output extends z.ZodType, Result extends z.output<Output>>(
  definition: Operation<Input, Result> & { output: Output },
): Operation<Input, Result> {
  return definition;
}

export async function roleNeeded<Input extends z.ZodObject>(
  { role, adminTo }: Pick<Operation<Input>, 'role' | 'adminTo'>,
  input: z.output<Input>,
  context: Context,
): Promise<Role> {
  return (await adminTo?.applies(input, context)) ? 'admin' : role;
}
