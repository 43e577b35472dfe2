import { call, type InputOf } from '../api.js';
import { always, type Order, type Values } from './order.js';

export function retry(node: string): Order {
  const input = (values: Values): InputOf<'retry'> => ({ node, resetAttempts: values.flag('resetAttempts') });
  return {
    verb: 'Retry',
    title: `Retry ${node}`,
    role: 'operator',
    fields: [{ name: 'resetAttempts', label: 'Start the ladder again from its first rung', initial: false }],
    preview: (values) => call('previewRetry', input(values)),
    give: (values, terms) => call('retry', { ...input(values), ...terms }).then(() => `${node} is tried again.`),
  };
}

export function release(node: string): Order {
  return {
    verb: 'Release',
    title: `Release ${node}`,
    role: 'operator',
    risky: true,
    preview: () => call('previewRelease', { node }),
    async give(_values, terms) {
      const { released } = await call('release', { node, ...terms });
      return released.length > 0 ? `The faults of ${node} that were shown are dismissed.` : `${node} was left alone.`;
    },
  };
}

export function hold(node: string): Order {
  const input = (values: Values): InputOf<'hold'> => ({
    node,
    ticket: values.text('ticket') ?? '',
    duration: values.text('duration'),
    drain: values.flag('drain'),
  });
  return {
    verb: 'Hold',
    title: `Hold ${node}`,
    role: 'operator',
    fields: [
      { name: 'ticket', label: 'Ticket', required: true },
      { name: 'duration', label: 'For', hint: 'Such as 12h or 3d. If empty, until someone ends it.' },
      { name: 'drain', label: 'Also drain it', initial: false },
    ],
    preview: (values) => call('previewHold', input(values)),
    give: (values, terms) => call('hold', { ...input(values), ...terms }).then(() => `${node} is on hold.`),
  };
}

export function unhold(node: string): Order {
  return {
    verb: 'End hold',
    title: `End the hold of ${node}`,
    role: 'operator',
    fields: [{ name: 'verify', label: 'Verify it before it returns to service', initial: false }],
    preview: always(`${node} is repaired if it still has a fault, and otherwise returns to service.`),
    give: (values, terms) =>
      call('unhold', { node, verify: values.flag('verify'), ...terms }).then(() => `The hold of ${node} is lifted.`),
  };
}
