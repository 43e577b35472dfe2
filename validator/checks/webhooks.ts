import type { Check } from '../check.js';
import { fail, gather, pass } from '../finding.js';

const API_VERSION = 'admissionregistration.k8s.io/v1';

export const webhooks: Check = {
  critical: true,
  inspect: ({ cluster }) =>
    gather(
      ['mutating', 'validating'].map(async (kind) =>
        (await cluster.serves({ apiVersion: API_VERSION, plural: `${kind}webhookconfigurations` }))
          ? pass(`${kind} webhooks are served`)
          : fail(`${kind} webhooks are not served`, `enable ${API_VERSION} on the API server`),
      ),
    ),
};
