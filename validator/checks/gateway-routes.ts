import type { Check } from '../check.js';
import { inspectKinds } from '../gateways.js';

export const gatewayRoutes: Check = {
  role: 'control-plane',
  critical: false,
  inspect: (run) => inspectKinds(run, 'optionalKinds'),
};
