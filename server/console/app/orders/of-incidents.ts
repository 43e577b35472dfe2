import { plural } from '../../../../core/text.js';
import { call } from '../api.js';
import type { Order } from './order.js';

export function releaseIncident(name: string): Order {
  return {
    verb: 'Release',
    title: `Release the nodes of ${name}`,
    role: 'operator',
    risky: true,
    preview: () => call('previewReleaseIncident', { name }),
    async give(_values, terms) {
      const { released } = await call('releaseIncident', { name, ...terms });
      return `The faults of ${plural(released.length, 'node')} are dismissed.`;
    },
  };
}

export function retryIncident(name: string): Order {
  return {
    verb: 'Repair',
    title: `Repair the nodes of ${name}`,
    role: 'admin',
    risky: true,
    preview: () => call('previewRetryIncident', { name }),
    async give(_values, terms) {
      const { retried } = await call('retryIncident', { name, ...terms });
      return `The repair of ${plural(retried.length, 'node')} goes ahead.`;
    },
  };
}
