import { z } from 'zod';
import type { Restore } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { describeRestore } from '../../core/reasons/restores.js';
import type { Disagreement } from '../../core/restore/disagreement.js';
import type { Context, RestoreAccess } from '../context.js';
import { OperationError } from '../errors.js';
import { fields, reason } from './fields.js';
import { operation } from './operation.js';
import { epochMs, pauseView, silenceView, time } from './views.js';

export interface Restored extends Disagreement {
  state: 'restored' | 'reconciled';
  summary: string;
  copiedAt?: string;
  lostUntil: string;
}

export type RestoreView = Restored | { state: 'in-step' };

const restoreView = z
  .union([
    z.object({ state: z.literal('in-step') }),
    z.object({
      ...{ state: z.enum(['restored', 'reconciled']), summary: z.string(), copiedAt: time.optional(), lostUntil: time },
      nodes: z.array(z.object({ node: z.string(), result: z.string(), why: z.string() })),
      disrupting: z.array(z.string()).describe('The nodes that count against maxDisrupting.'),
      putBack: z.object({
        trip: z.object({ by: z.string(), at: epochMs, reason: z.string() }).optional(),
        pauses: z.array(pauseView),
        silences: z.array(silenceView),
      }),
    }),
  ])
  .meta({ id: 'Restore' });

const getRestore = operation({
  summary: 'Show where a restored database disagrees with the cluster.',
  method: 'GET',
  path: '/restore',
  role: 'viewer',
  input: fields({}),
  output: restoreView,
  run: (context) => ifRestored(context, 'restored', (reconciler, restore) => reconciler.preview(restore)),
});

const reconcile = operation({
  summary: 'Make a restored database agree with the cluster, and go on.',
  method: 'POST',
  path: '/restore/reconcile',
  role: 'admin',
  input: fields({ reason }),
  output: restoreView,
  run: (context, { reason }) =>
    ifRestored(context, 'reconciled', (reconciler) => reconciler.apply({ by: context.by, at: Date.now(), reason })),
});

async function ifRestored(
  context: Context,
  state: Restored['state'],
  work: (reconciler: RestoreAccess, restore: Restore) => Promise<Disagreement>,
): Promise<RestoreView> {
  const reconciler = await context.reconciler();
  if (!reconciler) throw new OperationError('invalid', 'this needs the config and the cluster; use connectApi()');
  const restore = await reconciler.pending();
  if (!restore) return { state: 'in-step' };
  const { copiedAt, lostUntil } = restore;
  const times = { copiedAt: copiedAt === undefined ? undefined : timeText(copiedAt), lostUntil: timeText(lostUntil) };
  return { state, summary: describeRestore(restore), ...times, ...(await work(reconciler, restore)) };
}

export const restoreOperations = { getRestore, reconcile };
