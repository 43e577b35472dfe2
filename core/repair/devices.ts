/** Repairs of one device. To their controllers, a request that names none means all of them. */
import { entityValues, OWN_AGENTS, type HealthEvent } from '../event.js';
import { isOwn } from '../faults/own-faults.js';
import type { Fault } from '../ledger.js';
import { oncePerObject } from '../once-per-object.js';
import type { Effect, Task } from '../policy.js';
import { variablesIn } from '../template.js';
import type { ProviderRequest } from './request.js';

type Repair = Task & { effect?: Effect };

/** A fault must name an entity of one of these types. Empty if the action is for any fault. */
export const deviceTypesOf = oncePerObject((task: Repair): string[] =>
  task.impactedEntityScope ? [task.impactedEntityScope] : typesNamedByReset(task),
);

export function resetsNamedGpus(task: Repair): boolean {
  return typesNamedByReset(task).length > 0;
}

/** People and Node conditions cannot name a device, so a reset that they ask for is meant for all. */
export function fits(task: Repair, fault: Fault): boolean {
  const types = deviceTypesOf(task);
  if (types.length === 0 || isOwn(fault, 'RepairRequested') || fault.event.agent === OWN_AGENTS.conditions) return true;
  return types.some((type) => entityValues(fault.event, type).some(Boolean));
}

/** A Go template is given one event, and so each device gets a request of its own. Undefined for other tasks. */
export function deviceOf(task: Repair, event: HealthEvent): string | undefined {
  if (task.provider !== 'resource' || !task.goTemplate) return undefined;
  return deviceTypesOf(task)
    .map((type) => entityValues(event, type).at(-1))
    .find(Boolean);
}

export function wasForAnotherDevice({ task, values, onlyGpus }: ProviderRequest, event: HealthEvent): boolean {
  const gpus = entityValues(event, 'GPU_UUID');
  if (onlyGpus && gpus.length > 0) return !gpus.some((uuid) => onlyGpus.includes(uuid));
  const device = deviceOf(task, event);
  return !!device && !!values.event && deviceOf(task, JSON.parse(values.event) as HealthEvent) !== device;
}

function typesNamedByReset(task: Repair): string[] {
  const template = 'template' in task ? task.template : undefined;
  if (task.effect !== 'gpu-reset' && template?.kind !== 'GPUReset') return [];
  if (task.provider === 'webhook') return ['GPU_UUID', 'PCI'];
  const variables = variablesIn(template);
  const goText = (task.provider === 'resource' && task.goTemplate?.text) || '';
  return [
    ...(variables.includes('gpuUuids') || /ImpactedEntityScopeValue|EntitiesImpacted/.test(goText) ? ['GPU_UUID'] : []),
    ...(variables.includes('pciBusIds') || goText.includes('"PCI"') ? ['PCI'] : []),
  ];
}
