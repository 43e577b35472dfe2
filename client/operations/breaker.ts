import { z } from 'zod';
import type { BreakerView } from '../../core/limits/summary.js';
import { plural } from '../../core/text.js';
import { explainMongoError } from '../../platform/telemetry/mongo-failure.js';
import type { Breaker } from '../breaker.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import { fields, flag, reason } from './fields.js';
import { operation } from './operation.js';
import { previewOf } from './preview.js';
import { epochMs, pauseView, silenceView, time } from './views.js';

const byGate = z.object({ quarantine: z.int(), disrupt: z.int() });

export const breakerView = z
  .object({
    state: z.enum(['closed', 'tripped']),
    trip: z.object({ by: z.string(), at: time, reason: z.string() }).optional(),
    problem: z.string().optional().describe('Why nothing is granted although the breaker may be closed.'),
    restored: z.string().optional().describe('Set while Lazaret stands still after a restore of its database.'),
    permits: byGate,
    waiting: byGate,
    disrupting: z.array(z.object({ node: z.string(), replacedAt: time.optional() })),
    usage: z.array(
      z.object({ name: z.string(), group: z.string(), bound: z.string(), used: z.number(), allowed: z.number() }),
    ),
    pauses: z.array(pauseView),
    silences: z.array(silenceView),
  })
  .meta({ id: 'Breaker' });

const obeyed = z.object({ changed: z.boolean().describe('False if it was so already.'), breaker: breakerView });

const getBreaker = operation({
  summary: "Show the breaker's state, the use of each limit, pauses and silences.",
  method: 'GET',
  path: '/breaker',
  role: 'viewer',
  input: fields({}),
  output: breakerView,
  run: ({ breaker }) => breaker.status(),
});

const trip = operation({
  summary: 'Stop all new quarantines, drains and repairs.',
  method: 'POST',
  path: '/breaker/trip',
  role: 'operator',
  input: fields({ reason }),
  output: obeyed,
  run: (context, { reason }) => command(context, (breaker) => breaker.trip(reason)),
});

const reset = operation({
  summary: 'End a trip. Faults that are still active are then acted on.',
  method: 'POST',
  path: '/breaker/reset',
  role: 'admin',
  input: fields({
    dismissHeld: flag.describe('Dismiss the faults of the nodes that still wait for quarantine.'),
    tripAt: epochMs.optional().describe('From the `confirm` of a preview. Any other trip is left alone.'),
    reason,
  }),
  output: obeyed,
  run: (context, { reason, ...terms }) => command(context, (breaker) => breaker.reset(reason, terms)),
});

const previewReset = previewOf(reset, async ({ store, breaker, nodes }, { dismissHeld }) => {
  const trip = (await store.fleet.tripOnly())?.trip;
  if (!trip) return { effects: ['The breaker is not tripped, so nothing changes.'], confirm: { tripAt: 0 } };
  const { waiting } = await breaker.status();
  const unmarked = `${plural(waiting.quarantine, 'node')} waiting for quarantine`;
  const effects = [
    `The trip by ${trip.by} ends: ${trip.reason}`,
    dismissHeld ? `The faults of ${unmarked} are dismissed.` : `${unmarked} may then be taken out of service.`,
    `${plural(waiting.disrupt, 'node')} waiting for a drain or a repair may go on, as the budgets allow.`,
  ];
  const held = (await nodes.open()).filter(({ phase }) => phase === 'held');
  return { effects, nodes: held, confirm: { tripAt: trip.at } };
});

async function command(
  context: Context,
  give: (breaker: Breaker) => Promise<boolean>,
): Promise<{ changed: boolean; breaker: BreakerView }> {
  const { Breaker } = await import('../breaker.js');
  const temporal = await context.temporal();
  const changed = await give(new Breaker(context.store, context.by, temporal)).catch((cause: unknown) => {
    if (!temporal || explainMongoError(cause)) throw cause;
    const remedy = 'this needs Temporal and a running worker; lazaret pause needs neither';
    throw new OperationError('unavailable', `${temporal.explain?.(cause) ?? String(cause)}; ${remedy}`, { cause });
  });
  return { changed, breaker: await context.breaker.status() };
}

export const breakerOperations = { getBreaker, trip, reset, previewReset };
