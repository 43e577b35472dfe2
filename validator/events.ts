import { setTimeout as sleep } from 'node:timers/promises';
import { healthEvent, RECOMMENDED_ACTIONS, type HealthEvent } from '../core/event.js';
import { stampAt } from '../core/stamp.js';
import type { CheckName } from '../core/validation.js';
import type { Request } from './check.js';
import { Cluster } from './cluster.js';
import { nameOf } from './objects.js';
import { nodeFindings, type Report } from './report.js';
import { validate } from './validate.js';

const AGENT = 'lazaret-validator';

/** Each becomes the type of a Node condition. */
const CHECKS: Partial<Record<CheckName, { checkName: string; componentClass: string }>> = {
  gpu_allocatable: { checkName: 'GpuAllocatable', componentClass: 'GPU' },
  node_to_node: { checkName: 'NodeToNodeNetwork', componentClass: 'Network' },
};

/** A clear for each node that passed, and a fault for each that fails a second look too. Unknown gives neither. */
export async function eventsFor(report: Report, request: Request): Promise<HealthEvent[]> {
  const clears = eventsIn(report, request).filter(({ isHealthy }) => isHealthy);
  const suspected = await faultsIn(report, request);
  if (suspected.length === 0) return clears;

  await sleep(request.settings.events.confirmAfter, undefined, { signal: request.signal });
  const names = report.checks
    .map(({ name }) => name)
    .filter((name) => suspected.some(({ checkName }) => checkName === CHECKS[name]?.checkName));
  const keyOf = ({ nodeName, checkName }: HealthEvent): string => `${nodeName} ${checkName}`;
  const first = new Set(suspected.map(keyOf));
  const again = await faultsIn(await validate(request, names), request);
  return [...clears, ...again.filter((fault) => first.has(keyOf(fault)))];
}

/** A cordoned node may be in the middle of a repair, which a new fault would make look failed. */
async function faultsIn(report: Report, request: Request): Promise<HealthEvent[]> {
  const faults = eventsIn(report, request).filter(({ isHealthy }) => !isHealthy);
  if (faults.length === 0) return [];
  const nodes = await new Cluster(request.kube, request.signal).nodes(request.node);
  const inService = new Set(nodes.filter(({ spec }) => !spec.unschedulable).map(nameOf));
  return faults.filter(({ nodeName }) => inService.has(nodeName));
}

function eventsIn({ checks, ranAt }: Report, { settings }: Request): HealthEvent[] {
  const generatedTimestamp = stampAt(Date.parse(ranAt));
  return checks.flatMap((row) => {
    const check = CHECKS[row.name];
    if (!check) return [];
    return [...nodeFindings(row)].map(([nodeName, { result, message }]) =>
      healthEvent({
        ...check,
        agent: AGENT,
        nodeName,
        generatedTimestamp,
        ...(result === 'pass' ? { isHealthy: true } : { isFatal: true, message, ...asking(settings.events.action) }),
      }),
    );
  });
}

function asking(action: string): Partial<HealthEvent> {
  const known = Object.keys(RECOMMENDED_ACTIONS).find((name) => name === action.toUpperCase() && name !== 'CUSTOM');
  if (known) return { recommendedAction: known as HealthEvent['recommendedAction'] };
  return { recommendedAction: 'CUSTOM', customRecommendedAction: action };
}
