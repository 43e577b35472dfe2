import { describeSilence, type Pause, type Silence } from '../../../../core/controls.js';
import { call, type InputOf } from '../api.js';
import { always, type Field, type Order, type Values } from './order.js';

const SELECTOR: Field = { name: 'selector', label: 'Nodes', hint: 'A label selector. If empty, all nodes.' };

export function pause(): Order {
  const input = (values: Values): Omit<InputOf<'pause'>, 'reason'> => ({
    name: values.text('name') ?? '',
    selector: values.text('selector'),
  });
  return {
    verb: 'Pause',
    title: 'Pause drains and repairs',
    role: 'operator',
    fields: [{ name: 'name', label: 'Name', required: true }, SELECTOR],
    preview: (values) => call('previewPause', input(values)),
    give: (values, terms) => call('pause', { ...input(values), ...terms }).then(() => 'The pause is on.'),
  };
}

export function resume({ name, by }: Pause, caller: string): Order {
  return {
    verb: 'Resume',
    title: `End the pause ${name}`,
    role: by === caller ? 'operator' : 'admin',
    risky: true,
    preview: always('The drains and repairs that it holds back go on, as the other limits allow.'),
    give: (_values, terms) => call('resume', { name, ...terms }).then(() => `The pause ${name} has ended.`),
  };
}

export function silence(like: Partial<Pick<Silence, 'agent' | 'check' | 'selector'>> = {}): Order {
  const input = (values: Values): InputOf<'silence'> => ({
    agent: values.text('agent'),
    check: values.text('check'),
    selector: values.text('selector'),
    duration: values.text('duration') ?? '',
  });
  return {
    verb: 'Silence',
    title: 'Silence faults',
    role: 'operator',
    risky: true,
    fields: [
      { name: 'agent', label: 'Agent', initial: like.agent },
      { name: 'check', label: 'Check', initial: like.check },
      { ...SELECTOR, initial: like.selector },
      { name: 'duration', label: 'For', initial: '2h', required: true },
    ],
    preview: (values) => call('previewSilence', input(values)),
    give: (values, terms) => call('silence', { ...input(values), ...terms }).then(() => 'The silence is on.'),
  };
}

export function unsilence(ended: Silence): Order {
  return {
    verb: 'End silence',
    title: `End the silence of ${describeSilence(ended)}`,
    role: 'operator',
    risky: true,
    preview: always('Faults that are still active count again, so their nodes can be taken out of service.'),
    give: (_values, terms) => call('unsilence', { id: ended.id, ...terms }).then(() => 'The silence has ended.'),
  };
}

export function trip(): Order {
  return {
    verb: 'Trip',
    title: 'Trip the breaker',
    role: 'operator',
    preview: always('No new quarantine, drain or repair begins in the whole fleet.', 'It takes an admin to reset it.'),
    give: (_values, terms) => call('trip', terms).then(() => 'The breaker is tripped.'),
  };
}

export function reset(): Order {
  const input = (values: Values): { dismissHeld: boolean } => ({ dismissHeld: values.flag('dismissHeld') });
  return {
    verb: 'Reset',
    title: 'Reset the breaker',
    role: 'admin',
    risky: true,
    fields: [
      { name: 'dismissHeld', label: 'Dismiss the faults of the nodes that wait for quarantine', initial: false },
    ],
    preview: (values) => call('previewReset', input(values)),
    async give(values, terms) {
      const { changed } = await call('reset', { ...input(values), ...terms });
      return changed ? 'The breaker is reset.' : 'Nothing was reset: the trip that was shown had ended already.';
    },
  };
}

const MAINTENANCE_ORDERS = {
  pauseMaintenance: ['Pause', 'paused', 'operator', 'Nodes that are cordoned go on to their release. No other begins.'],
  resumeMaintenance: ['Resume', 'resumed', 'admin', 'Its remaining nodes are drained and worked on, in turn.'],
  cancelMaintenance: [
    'Cancel it',
    'cancelled',
    'operator',
    'No other node begins, and drains end. A repair that has begun is followed to its end.',
  ],
} as const;

export function steer(name: string, operation: keyof typeof MAINTENANCE_ORDERS): Order {
  const [verb, done, role, effect] = MAINTENANCE_ORDERS[operation];
  return {
    verb,
    title: `Maintenance ${name}`,
    role,
    risky: operation !== 'pauseMaintenance',
    preview: always(effect),
    give: (_values, terms) => call(operation, { name, ...terms }).then(() => `Maintenance ${name} is ${done}.`),
  };
}
