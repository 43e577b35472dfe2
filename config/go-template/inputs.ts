/** What NVSentinel gives its templates: those of a repair, of a custom drain and of a validation, all in one. */
import {
  actionAskedBy,
  healthEvent,
  PROCESSING_STRATEGIES,
  RECOMMENDED_ACTIONS,
  type HealthEvent,
  type Overrides,
} from '../../core/event.js';
import type { Task } from '../../core/policy.js';
import { deviceOf } from '../../core/repair/devices.js';
import { stampAt } from '../../core/stamp.js';
import type { TemplateValues } from '../../core/template.js';
import { timestampOf } from './time.js';
import { Enum, GoMap, Struct, type Member, type Seals } from './values.js';

export function inputsFor(task: Task<'resource'>, values: TemplateValues, seals: Seals): Struct {
  const reported = values.event ? (JSON.parse(values.event) as HealthEvent) : eventLike(values);
  // A template that is for one action says that one, also when a person asks for it by another name.
  const fixed = task.goTemplate?.inputs.RecommendedActionName;
  const event = { ...reported, ...(typeof fixed === 'string' && askingFor(fixed)) };
  const name = seals.seal(values.name);
  const pods = values.pods.map((pod) => pod.split('/'));
  const podsIn = (namespace = ''): [string, string[]] => [
    namespace,
    pods.flatMap(([one, pod = '']) => (one === namespace ? [seals.seal(pod)] : [])),
  ];
  return new Struct({
    ...settingsOf(task),
    NodeName: seals.seal(values.node),
    HealthEventID: name,
    EventID: name,
    SessionID: name,
    HealthEvent: eventStruct({ ...event, id: values.name }, seals),
    RecommendedAction: actionOf(event.recommendedAction),
    RecommendedActionName: seals.seal(actionAskedBy(event)),
    ImpactedEntityScopeValue: seals.seal(deviceOf(task, event) ?? ''),
    PodsToDrain: new GoMap([...new Set(pods.map(([namespace]) => namespace))].map(podsIn), []),
  });
}

/** The inputs that are the same for every request. */
export function settingsOf({
  template,
  goTemplate,
}: Pick<Task<'resource'>, 'template' | 'goTemplate'>): Record<string, Member> {
  const [Version = '', ApiGroup = ''] = template.apiVersion.split('/').reverse();
  const Namespace = (template.metadata as { namespace?: string } | undefined)?.namespace ?? '';
  return {
    ApiGroup,
    Version,
    Kind: template.kind,
    Namespace,
    Tests: [],
    TraceID: '',
    SpanID: '',
    ...goTemplate?.inputs,
  };
}

export function askingFor(action: string): Pick<HealthEvent, 'recommendedAction' | 'customRecommendedAction'> {
  return Object.hasOwn(RECOMMENDED_ACTIONS, action)
    ? { recommendedAction: action as HealthEvent['recommendedAction'], customRecommendedAction: '' }
    : { recommendedAction: 'CUSTOM', customRecommendedAction: action };
}

export function actionOf(name: HealthEvent['recommendedAction']): Enum {
  return new Enum(name, RECOMMENDED_ACTIONS[name]);
}

function eventStruct(event: HealthEvent, seals: Seals): Struct {
  const seal = (text: string): string => seals.seal(text);
  const overrides = (set?: Overrides): Struct => new Struct({ Force: !!set?.force, Skip: !!set?.skip }, !set);
  return new Struct({
    Version: event.version,
    Id: seal(event.id),
    NodeName: seal(event.nodeName),
    Agent: seal(event.agent),
    ComponentClass: seal(event.componentClass),
    CheckName: seal(event.checkName),
    IsFatal: event.isFatal,
    IsHealthy: event.isHealthy,
    Message: seal(event.message),
    RecommendedAction: actionOf(event.recommendedAction),
    CustomRecommendedAction: seal(event.customRecommendedAction),
    ErrorCode: event.errorCode.map(seal),
    EntitiesImpacted: event.entitiesImpacted.map(
      ({ entityType, entityValue }) => new Struct({ EntityType: seal(entityType), EntityValue: seal(entityValue) }),
    ),
    Metadata: new GoMap(
      Object.entries(event.metadata).map(([key, value]) => [key, seal(value)]),
      '',
    ),
    GeneratedTimestamp: timestampOf(event.generatedTimestamp),
    QuarantineOverrides: overrides(event.quarantineOverrides),
    DrainOverrides: overrides(event.drainOverrides),
    ProcessingStrategy: new Enum(event.processingStrategy, PROCESSING_STRATEGIES[event.processingStrategy]),
  });
}

/** For a request that kept no event, such as a rehearsal. */
function eventLike(values: TemplateValues): HealthEvent {
  const { node, agent, checkName, message, recommendedAction: asked } = values;
  const entities = (entityType: string, ids: string[]): HealthEvent['entitiesImpacted'] =>
    ids.map((entityValue) => ({ entityType, entityValue }));
  return healthEvent({
    ...{ nodeName: node, agent, checkName, message, componentClass: 'GPU', isFatal: true },
    ...askingFor(asked),
    errorCode: values.errorCodes,
    entitiesImpacted: [...entities('PCI', values.pciBusIds), ...entities('GPU_UUID', values.gpuUuids)],
    generatedTimestamp: stampAt(Date.now()),
  });
}

/** A fault that a template can be tried on. */
export const SAMPLE_VALUES: TemplateValues = {
  name: 'lazaret-sample',
  namespace: 'default',
  node: 'sample-node',
  nodeUid: '',
  providerId: '',
  bootId: '',
  action: 'sample',
  attempt: '1',
  agent: 'gpu-health-monitor',
  checkName: 'GpuXidError',
  message: 'a dry run',
  recommendedAction: 'RESTART_VM',
  errorCodes: ['79'],
  gpuUuids: ['GPU-00000000-0000-0000-0000-000000000000'],
  pciBusIds: ['0000:00:00.0'],
  pods: ['default/example'],
};
