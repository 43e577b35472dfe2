import { actionAskedBy, type HealthEvent } from '../event.js';
import { OVERRIDDEN_BY } from '../sources/overrides.js';
import { clip, listSome, printable } from '../text.js';
import type { Findings } from './findings.js';

/** As in `GpuXidError 79 on GPU 0 (gpu-health-monitor asks for RESTART_VM)`. */
export function describeFault(event: HealthEvent): string {
  const asks = event.recommendedAction === 'NONE' ? '' : ` asks for ${actionAskedBy(event)}`;
  const override = event.metadata[OVERRIDDEN_BY];
  const changed = override ? `, with the override ${override}` : '';
  return clip(printable(`${nameFault(event)} (${event.agent}${asks}${changed})`), 300);
}

export function nameFault(event: HealthEvent): string {
  const entities = event.entitiesImpacted.map((entity) => `${entity.entityType} ${entity.entityValue}`);
  const where = entities.length > 0 ? ` on ${listSome(entities, 3)}` : '';
  return clip(printable([event.checkName, ...event.errorCode.slice(0, 3)].join(' ') + where), 200);
}

export function nameFaults(faults: { event: HealthEvent }[]): string {
  return listSome(faults.map((fault) => nameFault(fault.event)).sort(), 3, '; ');
}

/** As in `GpuXidError 79`: what a list of nodes is sorted and searched by. A fault that cordons goes before others. */
export function nameLeadingFault({ cordoning, counting }: Findings): string | undefined {
  const { event } = (cordoning[0] ?? counting[0])?.fault ?? {};
  return event && nameFault({ ...event, entitiesImpacted: [] });
}
