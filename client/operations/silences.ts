import { z } from 'zod';
import { isFrom, type FaultFilter } from '../../core/controls.js';
import { formatDuration } from '../../core/duration.js';
import { listSome, plural } from '../../core/text.js';
import type { NodeView } from '../../core/view.js';
import { OperationError } from '../errors.js';
import { duration, fields, reason, selector, text } from './fields.js';
import { operation } from './operation.js';
import { coversNothing, openAmong } from './pauses.js';
import { previewOf } from './preview.js';
import { silenceView } from './views.js';

interface Scope extends FaultFilter {
  selector?: string;
}

const listSilences = operation({
  summary: 'List the silences that are on.',
  method: 'GET',
  path: '/silences',
  role: 'viewer',
  input: fields({}),
  output: z.object({ items: z.array(silenceView) }),
  run: async ({ fleet }) => ({ items: await fleet.silences() }),
});

const silence = operation({
  summary: 'Stop faults from counting. Nodes held only for them are released.',
  method: 'POST',
  path: '/silences',
  role: 'operator',
  input: fields({
    agent: text.optional().describe('Faults from this monitor.'),
    check: text.optional().describe('Faults of this check.'),
    selector: selector.optional(),
    duration,
    reason: reason.optional(),
  }),
  output: z.object({
    silence: silenceView,
    coversNothing,
    matchesNothing: z.string().optional().describe('Set if open nodes have faults, and none is like this.'),
  }),
  async run({ fleet, nodes, cluster }, terms) {
    requireScope(terms);
    const open = await nodes.open();
    return {
      silence: await fleet.silence(terms),
      coversNothing: await cluster.selectsNothing(terms.selector),
      matchesNothing: matchesNothing(terms, open),
    };
  },
});

const previewSilence = previewOf(silence, async (context, terms) => {
  requireScope(terms);
  const open = await openAmong(context, terms.selector);
  const nodes = open.filter(({ faults }) => faults.some((fault) => isFrom(terms, fault)));
  const freed = nodes.filter(({ faults }) => faults.every((fault) => isFrom(terms, fault)));
  const doubt = (await context.cluster.selectsNothing(terms.selector)) ?? matchesNothing(terms, open);
  const effects = [
    `Such faults do not count for ${formatDuration(terms.duration)}. They are now on ${plural(nodes.length, 'open node')}.`,
    `A node that is out only for them is released. No other fault is on ${plural(freed.length, 'node')} of these.`,
    ...(doubt ? [doubt] : []),
  ];
  return { effects, nodes };
});

const unsilence = operation({
  summary: 'End a silence. Faults that are still active count again.',
  method: 'POST',
  path: '/silences/{id}/remove',
  role: 'operator',
  input: fields({ id: text, reason: reason.optional() }),
  output: z.object({ removed: z.string() }),
  async run({ fleet }, { id, reason }) {
    await fleet.unsilence(id, reason);
    return { removed: id };
  },
});

function requireScope({ agent, check, selector }: Scope): void {
  if (agent || check || selector) return;
  throw new OperationError('invalid', 'a silence needs an agent, a check or a selector');
}

/** A misspelt name would silence nothing, in the middle of an incident. */
function matchesNothing(scope: Scope, open: NodeView[]): string | undefined {
  const faults = open.flatMap((view) => view.faults);
  if (faults.length === 0 || faults.some((fault) => isFrom(scope, fault))) return undefined;
  const known = new Set(faults.map((one) => `agent ${one.agent}, check ${one.checkName}`));
  return `No open node has such a fault. They have: ${listSome([...known].sort(), 5, '; ')}.`;
}

export const silenceOperations = { listSilences, silence, previewSilence, unsilence };
