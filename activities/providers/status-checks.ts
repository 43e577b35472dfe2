import { conditionOf, meets, type Resource } from '../../core/kubernetes.js';
import type { ProviderSettings } from '../../core/policy.js';
import { because } from '../../core/reasons/words.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import { describeCondition } from './objects.js';

/** What a resource says of itself, by the checks of its task. */
export function readStatus(found: Resource, { success, failure }: ProviderSettings['resource']): Observation {
  const { phase, conditions = [], completionTime } = found.status ?? {};
  if (success.some((check) => meets(found, check))) return { state: 'succeeded' };
  const met = failure.find((check) => meets(found, check));
  const named = met && 'condition' in met ? conditionOf(found, met.condition) : undefined;
  if (named) return { state: 'failed', why: describeCondition(named) };
  const unmet = conditions.find(({ status }) => status === 'False');
  const cause = because(unmet && describeCondition(unmet));
  if (met) return { state: 'failed', why: `its phase is ${phase}${cause}` };
  if (completionTime) return { state: 'failed', why: `it finished without success${cause}` };
  if (phase === 'Pending') return { state: 'not-begun', why: `its phase is Pending${cause}` };
  return Object.keys(found.status ?? {}).length > 0 ? { state: 'running' } : { state: 'not-begun', silent: true };
}
