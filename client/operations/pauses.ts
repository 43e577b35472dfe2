import { z } from 'zod';
import type { Pause } from '../../core/controls.js';
import { plural } from '../../core/text.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';
import { fields, reason, selector, text } from './fields.js';
import { among } from './nodes.js';
import { operation } from './operation.js';
import { previewOf } from './preview.js';
import { pauseView } from './views.js';

const name = text.describe("The pause's name.");

export const coversNothing = z.string().optional().describe('Set if the selector covers no node. It is stored anyway.');

async function pauseNamed({ store }: Context, name: string): Promise<Pause | undefined> {
  return (await store.fleet.controls()).pauses.find((one) => one.name === name);
}

/** A pause is a limit that someone has set, and only they or an admin lift it. */
async function isAnothers({ name }: { name: string }, context: Context): Promise<boolean> {
  return ((await pauseNamed(context, name))?.by ?? context.by) !== context.by;
}

/** The open nodes that have these labels. */
export async function openAmong(context: Context, selector: string | undefined): Promise<NodeView[]> {
  return among(context, await context.nodes.open(), selector);
}

const pause = operation({
  summary: 'Stop evictions, deletions and repair requests.',
  method: 'POST',
  path: '/pause',
  role: 'operator',
  adminTo: { what: "replace someone else's pause", applies: isAnothers },
  input: fields({ name, selector: selector.optional(), reason }),
  output: z.object({ pause: pauseView, coversNothing }),
  run: async ({ fleet, cluster }, { name, selector, reason }) => ({
    pause: await fleet.pause(name, reason, selector),
    coversNothing: await cluster.selectsNothing(selector),
  }),
});

const previewPause = previewOf(pause, async (context, { name, selector }) => {
  const [nodes, earlier, nothing] = await Promise.all([
    openAmong(context, selector),
    pauseNamed(context, name),
    context.cluster.selectsNothing(selector),
  ]);
  const where = selector ? `nodes with ${selector}` : 'all nodes';
  const effects = [
    `No eviction, deletion or repair request is sent for ${where}. That now concerns ${plural(nodes.length, 'open node')}.`,
    'Quarantines and releases go on, as do repairs that have been sent.',
    ...(earlier ? [`It replaces the pause ${name} by ${earlier.by}.`] : []),
    ...(nothing ? [nothing] : []),
  ];
  return { effects, nodes };
});

const resume = operation({
  summary: 'End a pause.',
  method: 'POST',
  path: '/resume',
  role: 'operator',
  adminTo: { what: "end someone else's pause", applies: isAnothers },
  input: fields({ name, reason: reason.optional() }),
  output: z.object({ resumed: z.string(), pauses: z.array(pauseView).describe('Those that are still on.') }),
  async run({ fleet, store }, { name, reason }) {
    await fleet.resume(name, reason);
    return { resumed: name, pauses: (await store.fleet.controls()).pauses };
  },
});

export const pauseOperations = { pause, previewPause, resume };
