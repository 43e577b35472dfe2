import type { EpisodeRecord, RecordedAttempt, RecordedFault } from './record.js';

/** The parts of a record that a report reads. A year of whole records would take too long to fetch. */
export type Digest = Pick<
  EpisodeRecord,
  | 'id'
  | 'node'
  | 'kind'
  | 'outcome'
  | 'openedAt'
  | 'endedAt'
  | 'gpus'
  | 'outOfService'
  | 'drainTook'
  | 'podsRemoved'
  | 'labels'
  | 'machine'
> & {
  faults: Pick<RecordedFault, 'id' | 'agent' | 'check' | 'code' | 'gpu' | 'at' | 'leftToPersonAt'>[];
  attempts: Pick<RecordedAttempt, 'action' | 'faults' | 'startedAt' | 'result'>[];
};

export function digestOf(record: EpisodeRecord): Omit<Digest, 'labels'> {
  const { id, node, kind, outcome, openedAt, endedAt, gpus, outOfService, drainTook, podsRemoved } = record;
  return {
    ...{ id, node, kind, outcome, openedAt, endedAt, gpus, outOfService, drainTook, podsRemoved },
    machine: { ...record.machine, providerId: undefined },
    faults: record.faults.map(({ id, agent, check, code, gpu, at, leftToPersonAt }) => {
      return { id, agent, check, code, gpu, at, leftToPersonAt };
    }),
    attempts: record.attempts.map(({ action, faults, startedAt, result }) => ({ action, faults, startedAt, result })),
  };
}
