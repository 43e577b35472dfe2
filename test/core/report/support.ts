import { reportOn } from '../../../core/report/compute.js';
import { hardwareOf } from '../../../core/report/hardware.js';
import type { EpisodeRecord, FleetSize, RecordedFault } from '../../../core/report/record.js';
import type { ReportTerms } from '../../../core/report/report.js';

export const HOUR = 3_600_000;
const START = Date.parse('2026-03-02T00:00:00Z');

export const hour = (count: number) => START + count * HOUR;

export interface Told extends Partial<EpisodeRecord> {
  fault?: Partial<RecordedFault>;
  /** An hour apart, from the first hour on. */
  actions?: string[];
}

/** A node that was out between these hours for an Xid 79. With no end it still is. */
export function outage(node: string, from: number, until?: number, told: Told = {}): EpisodeRecord {
  const { fault, actions = ['reboot'], machine = { uid: `uid-${node}` }, ...rest } = told;
  const [openedAt, endedAt] = [hour(from), until === undefined ? undefined : hour(until)];
  const xid = { id: 'f', agent: 'gpu', check: 'Xid', code: '79', message: 'fell off the bus', entities: [] };
  const faults = [{ ...xid, at: openedAt - 2000, ...fault }];
  return {
    ...{ id: `${node}/${from}`, node, number: 1, machine, hardware: hardwareOf(machine, faults), labels: {}, gpus: 8 },
    ...{ openedAt, endedAt, outcome: endedAt ? 'released' : undefined, kind: actions[0] ? 'repair' : 'self-clear' },
    faults,
    outOfService: [{ from: openedAt, until: endedAt }],
    attempts: actions.map((action, index) => ({
      action,
      faults: ['f'],
      startedAt: hour(from + index),
      result: 'succeeded',
    })),
    ...{ verifications: [], acts: [], workloads: [], phases: {}, podsRemoved: 0, pods: [] },
    ...rest,
  };
}

/** Unless told otherwise: of the first hundred hours of ten nodes, long after. */
export function reportOf(records: EpisodeRecord[], terms: Partial<ReportTerms> = {}, sizes?: FleetSize[]) {
  return reportOn(
    records.toSorted((a, b) => a.openedAt - b.openedAt),
    sizes ?? [{ at: hour(-1000), nodes: 10, gpus: 80 }],
    { since: hour(0), until: hour(100), by: 'node', curedAfter: 48 * HOUR, now: hour(1000), ...terms },
  );
}
