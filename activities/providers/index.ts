import type { ProviderName } from '../../core/policy.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { job } from './job.js';
import { karpenter } from './karpenter.js';
import type { Provider } from './provider.js';
import { resource } from './resource.js';
import { template } from './template.js';
import { validator } from './validator.js';
import { webhook } from './webhook.js';

const PROVIDERS: { [Name in ProviderName]: Provider<Name> } = {
  resource,
  karpenter,
  template,
  job,
  webhook,
  validator,
};

export function providerFor(request: ProviderRequest): Provider {
  return PROVIDERS[request.task.provider];
}
