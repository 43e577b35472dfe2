import type { Check } from '../check.js';
import { inspectKinds } from '../gateways.js';

export const gatewayApiCrds: Check = {
  role: 'control-plane',
  critical: true,
  inspect: (run) => inspectKinds(run, 'requiredKinds'),
};
