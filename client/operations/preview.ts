import { z } from 'zod';
import { ROLES, type Role } from '../../core/roles.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';
import { fields, reason } from './fields.js';
import { roleNeeded, type Operation } from './operation.js';
import { nodeView, skipped } from './views.js';

/** What an order would do. */
export interface Preview<Confirm = object> {
  /** Sentences for people. */
  effects: string[];
  /** The open nodes that it bears on. */
  nodes: NodeView[];
  skipped: { node: string; why: string }[];
  /** What the order needs, with this input. */
  role: Role;
  /** Fields to add to the order, which keep it to what was shown. */
  confirm: Confirm;
}

type Outlook<Confirm> = Pick<Preview, 'effects'> & Partial<Omit<Preview<Confirm>, 'role'>>;
type Unreasoned<Shape> = z.ZodObject<Omit<Shape, 'reason'> & { reason: z.ZodOptional<typeof reason> }, z.core.$strict>;

const previewView = z
  .object({
    effects: z.array(z.string()).describe('Sentences for people.'),
    nodes: z.array(nodeView).describe('The open nodes that the order bears on.'),
    skipped,
    role: z.enum(ROLES).describe('What the order needs, with this input.'),
    confirm: z.looseObject({}).describe('Fields to add to the order, which keep it to what was shown.'),
  })
  .meta({ id: 'Preview' });

/** `POST <the order's path>/preview`. It takes the order's input with no need for a reason, and any viewer may ask. */
export function previewOf<Shape extends z.ZodRawShape, Confirm extends object = object>(
  order: Pick<Operation<z.ZodObject<Shape, z.core.$strict>>, 'summary' | 'path' | 'role' | 'adminTo' | 'input'>,
  look: (context: Context, input: z.output<Unreasoned<Shape>>) => Promise<Outlook<Confirm>>,
): Operation<Unreasoned<Shape>, Preview<Confirm>> {
  return {
    summary: `Preview: ${order.summary}`,
    method: 'POST',
    path: `${order.path}/preview`,
    role: 'viewer',
    input: fields({ ...order.input.shape, reason: reason.optional() }),
    output: previewView,
    async run(context, input) {
      const role = await roleNeeded(order, input as z.output<typeof order.input>, context);
      return { nodes: [], skipped: [], confirm: {} as Confirm, ...(await look(context, input)), role };
    },
  };
}
