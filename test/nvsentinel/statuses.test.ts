import { describe, expect, it } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import { POOL_LABELS } from '../../core/marks/pool.js';
import type { Snapshot } from '../../core/situation.js';
import type { TheirReport } from '../../nvsentinel/store/reports.js';
import { planStatuses } from '../../nvsentinel/store/statuses.js';
import { at, fault, gpuNode, healthy, ledgerOf, NOW, policyOf, snapshotOf } from '../core/support.js';
import { reportOf } from './their-nodes.js';

const ALONE = { drain: { enabled: false }, remediation: { enabled: false } };
const NOTHING = { quarantined: [], cancelled: [], settled: [], resumed: [] };
const signature = { by: 'sam', at: NOW, reason: 'a test' };
const pausing = (name: string, selector = '') => ({
  controls: { pauses: [{ name, selector, ...signature }], silences: [] },
});

function plan(reports: TheirReport[], fields: Partial<Snapshot> = {}, ...more: HealthEvent[]) {
  const ledger = ledgerOf(...reports.map(({ event }) => event), ...more);
  const snapshot = snapshotOf({ ledger, policy: policyOf(ALONE), ...fields }) as Snapshot & { node: Node };
  const session = reports.filter(({ quarantine }) => quarantine !== 'undecided').map(({ id }) => id);
  return planStatuses(snapshot, reports, session);
}

describe('every event that cordons gets a status', () => {
  const batch = [
    reportOf('reboot', fault()),
    reportOf('support', fault({ recommendedAction: 'CONTACT_SUPPORT', generatedTimestamp: at(-59) })),
    reportOf('repeat', fault({ generatedTimestamp: at(-58) })),
  ];

  it('also where the ledger keeps only the last', () => {
    expect(plan(batch).quarantined).toEqual([
      { id: 'reboot', status: 'Quarantined' },
      { id: 'support', status: 'AlreadyQuarantined' },
      { id: 'repeat', status: 'AlreadyQuarantined' },
    ]);
  });

  it('which in the pool needs no annotation', () => {
    const { quarantined } = plan(batch, { node: gpuNode({ labels: POOL_LABELS }) });
    expect(quarantined.map(({ status }) => status)).toEqual(Array(3).fill('Quarantined'));
  });

  it.each([
    ['a warning', { isFatal: false }],
    ['one that is only to be stored', { processingStrategy: 'STORE_ONLY' as const }],
    ['one that has cleared since', { generatedTimestamp: at(-100) }],
  ])('but not %s', (_which, fields) => {
    const reports = [reportOf('other', fault(fields)), batch[0]];
    expect(plan(reports, {}, healthy({ generatedTimestamp: at(-90) })).session).toEqual(['reboot']);
  });
});

describe('whatever stops our repair cancels theirs', () => {
  const draining = reportOf('draining', fault(), { quarantine: 'open', drain: 'InProgress' });
  const repaired = reportOf('repaired', fault(), { quarantine: 'open', drain: 'Succeeded', isSettled: true });
  const stops: Record<string, Partial<Snapshot>> = {
    'a hold': { ledger: { ...ledgerOf(fault()), hold: { ticket: 'T-1', by: 'sam' } } },
    'a pause': pausing('incident'),
    'a trip': { breaker: { permits: [], trip: signature as never } },
    'an opt-out': { node: gpuNode({ labels: { 'lazaret.dev/managed': 'false' } }) },
    'a dry run': { policy: policyOf({ ...ALONE, dryRun: true }) },
    'a closed window': {
      policy: policyOf({ ...ALONE, maintenanceWindows: [{ days: ['Sun'], start: '01:00', end: '02:00' }] }),
    },
  };

  it.each(Object.entries(stops))('%s', (_which, stop) => {
    const planned = plan([repaired, draining, reportOf('new', fault())], stop);
    expect(planned).toMatchObject({ ...NOTHING, cancelled: ['draining'] });
  });

  it.each([
    ['a pause of other nodes', pausing('incident', 'rack=r7')],
    ['the pause of a handback', pausing('handback')],
    ['a hold where their modules are stopped', { ...stops['a hold'], policy: policyOf() }],
  ])('but not %s', (_which, fields) => {
    expect(plan([draining], fields)).toMatchObject(NOTHING);
  });

  it('a fault that clears while another stands is not repaired', () => {
    const other = reportOf('other', fault({ checkName: 'Other' }), { quarantine: 'open' });
    expect(plan([draining, other], {}, healthy())).toMatchObject({ ...NOTHING, settled: ['draining'] });
  });
});

describe('when the stop ends', () => {
  const withdrawn = reportOf('withdrawn', fault(), { quarantine: 'withdrawn', isSettled: true });

  it('each repair is asked for once', () => {
    expect(plan([withdrawn, { ...withdrawn, id: 'repeat' }]).resumed).toEqual([fault()]);
    expect(plan([withdrawn, reportOf('anew', fault())]).resumed).toEqual([]);
  });

  it.each([
    [1000, 0],
    [-1000, 1],
  ])('a request made %i ms after the report leaves %i to resume', (later, count) => {
    const repaired = reportOf('repaired', fault(), {
      quarantine: 'open',
      isSettled: true,
      repairedAt: withdrawn.createdAt + later,
    });
    expect(plan([repaired, withdrawn]).resumed).toHaveLength(count);
  });

  it('nothing comes back that a person has cancelled, or that has cleared', () => {
    expect(plan([{ ...withdrawn, quarantine: 'ended' }]).resumed).toEqual([]);
    expect(plan([withdrawn], {}, healthy()).resumed).toEqual([]);
  });
});
