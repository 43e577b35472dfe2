/** Turns one of their Go templates into one of our resource templates. */
import { parseDocument } from '../../config/document.js';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import type { Manifest } from '../../core/policy.js';
import { isMapping, mappingAt } from '../../platform/mapping.js';
import { later, MARKER, renderGoTemplate, type Inputs, type Value } from './go-template.js';

export interface Target {
  apiGroup: string;
  version: string;
  kind: string;
  namespace?: string;
  /** The recommended or custom action that the resource is for. A drain is for any. */
  action?: string;
  impactedEntityScope?: string;
}

const ENTITY_LISTS = new Map([
  ['GPU_UUID', 'gpuUuids'],
  ['PCI', 'pciBusIds'],
]);
const LISTS = ['errorCodes', ...ENTITY_LISTS.values()];
const VARIABLE = new RegExp(`${MARKER}([a-zA-Z]+)${MARKER}`, 'g');

/** Throws with the reason if the result would not be the same resource. */
export function convertTemplate(template: string, target: Target): Manifest {
  const text = renderGoTemplate(template.replace(/\r\n?/g, '\n'), inputsFor(target));
  const manifest = parseDocument('what it gives', Buffer.from(text));
  if (!isMapping(manifest) || typeof manifest.apiVersion !== 'string' || typeof manifest.kind !== 'string') {
    throw new Error('it gives no resource with an apiVersion and a kind');
  }
  const { name, labels, annotations, namespace = target.namespace } = mappingAt(manifest, 'metadata');
  if (typeof name === 'string' && !name.includes(later('name'))) {
    throw new Error('its name has no event ID, so its controller may depend on that name, and Lazaret chooses its own');
  }
  const { apiVersion, kind, metadata, ...rest } = manifest;
  const kept = Object.entries({ namespace, labels, annotations }).filter(([, value]) => value);
  return withVariables({
    apiVersion,
    kind,
    ...(kept.length > 0 && { metadata: Object.fromEntries(kept) }),
    ...rest,
  }) as Manifest;
}

function inputsFor({ apiGroup, version, kind, namespace = '', action, impactedEntityScope = '' }: Target): Inputs {
  const entities = ENTITY_LISTS.get(impactedEntityScope.toUpperCase());
  const isCustom = action !== undefined && !Object.hasOwn(RECOMMENDED_ACTIONS, action);
  const recommended = isCustom ? 'CUSTOM' : (action as keyof typeof RECOMMENDED_ACTIONS | undefined);
  const inputs: Record<string, Value | undefined> = {
    ApiGroup: apiGroup,
    Version: version,
    Kind: kind,
    Namespace: namespace,
    NodeName: later('node'),
    HealthEventID: later('name'),
    EventID: later('name'),
    TraceID: '',
    SpanID: '',
    RecommendedAction: recommended && RECOMMENDED_ACTIONS[recommended],
    'RecommendedAction.String': recommended,
    RecommendedActionName: action,
    ImpactedEntityScopeValue: impactedEntityScope === '' ? '' : entities && later(entities),
    'HealthEvent.Id': later('name'),
    'HealthEvent.NodeName': later('node'),
    'HealthEvent.Agent': later('agent'),
    'HealthEvent.CheckName': later('checkName'),
    'HealthEvent.Message': later('message'),
    'HealthEvent.ErrorCode': [later('errorCodes')],
    'HealthEvent.IsHealthy': false,
    'HealthEvent.RecommendedAction.String': recommended ?? later('recommendedAction'),
    'HealthEvent.CustomRecommendedAction': isCustom ? action : action && '',
  };
  return new Map(Object.entries(inputs).flatMap(([name, value]) => (value === undefined ? [] : [[`.${name}`, value]])));
}

function withVariables(value: unknown): unknown {
  if (Array.isArray(value)) {
    const list = value.length === 1 ? LISTS.find((name) => value[0] === later(name)) : undefined;
    return list ? `{{ ${list} }}` : value.map(withVariables);
  }
  if (isMapping(value)) {
    if (Object.keys(value).some((key) => key.includes(MARKER))) throw new Error('it has a variable in a key');
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withVariables(item)]));
  }
  if (typeof value !== 'string') return value;
  if (LISTS.some((name) => value.includes(later(name)))) {
    throw new Error('it has room for one device or error code, and a repair here may be for several; make that a list');
  }
  return value.replace(/\{\{[^{}]*\}\}/g, '\\$&').replace(VARIABLE, '{{ $1 }}');
}
