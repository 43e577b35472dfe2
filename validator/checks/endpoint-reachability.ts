import type { ReachableEndpoint } from '../../core/validation.js';
import type { Check } from '../check.js';
import { fail, notApplicable, pass, unknown, warn, type Finding } from '../finding.js';
import { reach, type Reach } from '../reach.js';

export const endpointReachability: Check = {
  critical: ({ endpoints }) => endpoints.some(({ critical }) => critical),
  async inspect({ settings: { endpoints }, signal }) {
    if (endpoints.length === 0) return notApplicable('no endpoints are set', 'list them in validation.endpoints');
    return Promise.all(
      endpoints.map(async (endpoint) => ({
        ...judge(endpoint, await reach(endpoint, signal)),
        endpoint: endpoint.name,
        critical: endpoint.critical,
      })),
    );
  },
};

function judge({ name, host, port }: ReachableEndpoint, { outcome, why }: Reach): Finding {
  const subject = `${name} (${host} port ${port})`;
  switch (outcome) {
    case 'reached':
      return pass(`${name} answers`);
    case 'doubtful':
      return warn(
        `${subject} answers, but TLS fails: ${why}`,
        'check it; NODE_EXTRA_CA_CERTS adds a private authority',
      );
    case 'untested':
      return unknown(`${subject} could not be looked up: ${why}`, 'check DNS where the validator runs');
    case 'unreachable':
      return fail(`${subject} cannot be reached: ${why}`, 'check the address, firewalls and egress policies');
  }
}
