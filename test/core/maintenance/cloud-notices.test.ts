import { describe, expect, test } from 'vitest';
import { cloudNoticesOn } from '../../../core/maintenance/cloud-notices.js';
import { newMaintenance, type Maintenance } from '../../../core/maintenance/maintenance.js';
import { NOTICE_READER, ordersForNotices } from '../../../core/maintenance/notice-plan.js';
import { cancel } from '../../../core/maintenance/orders.js';
import { gpuNode, NOW, policyOf, type NodeFields } from '../support.js';

const DAY = 86_400_000;
const NEXT_WEEK = NOW + 7 * DAY;
const gke = (at: number) => ({ labels: { 'cloud.google.com/scheduled-maintenance-time': String(at / 1000) } });
const tainted = (key: string) => ({ spec: { taints: [{ key, value: 'event-1', effect: 'NoSchedule' }] } });
const condition = (type: string, message: string, status = 'True') => ({ conditions: [{ type, status, message }] });
const aks = (message: string, status?: string) => condition('VMEventScheduled', message, status);
const REDEPLOY = aks('Redeploy Scheduled: Fri, 09 Jan 2026 10:00:00 GMT. DurationInSeconds: -1.');
const IMPENDING = tainted('cloud.google.com/impending-node-termination');

test.for<[NodeFields, string?, number?]>([
  [gke(NEXT_WEEK), 'gke', NEXT_WEEK],
  [IMPENDING, 'gke'],
  [REDEPLOY, 'aks', NEXT_WEEK],
  [tainted('aws-node-termination-handler/scheduled-maintenance'), 'aws'],
  [tainted('aws-node-termination-handler/spot-itn'), 'aws'],
  [condition('NebiusMaintenanceScheduled', 'Maintenance scheduled for node'), 'nebius'],
  [condition('NebiusMaintenanceScheduled', 'at 2026-01-09T11:00:00+01:00'), 'nebius', NEXT_WEEK],
  [{ labels: { 'cloud.google.com/scheduled-maintenance-time': 'soon' } }],
  [aks('Freeze Scheduled: Fri, 09 Jan 2026 10:00:00 GMT')],
  [aks('VM has no scheduled event', 'False')],
  [tainted('aws-node-termination-handler/rebalance-recommendation')],
])('%j is a notice of %s for %s', ([fields, cloud, at]) => {
  expect(cloudNoticesOn(gpuNode(fields)).map((notice) => [notice.cloud, notice.at])).toEqual(
    cloud ? [[cloud, at]] : [],
  );
});

describe('a notice', () => {
  const heeding = { cloudNotices: ['GKE', { cloud: 'aks', action: 'replace' }] };
  function orders(fields: NodeFields, known: Maintenance[] = [], { settings = heeding as object, now = NOW } = {}) {
    const node = gpuNode(fields);
    return ordersForNotices(node, cloudNoticesOn(node), known, policyOf(settings), now);
  }
  const kinds = (...input: Parameters<typeof orders>) => orders(...input).map(({ kind }) => kind);
  function startedFor(fields: NodeFields, known: Maintenance[] = []) {
    const [terms] = orders(fields, known).flatMap((order) => (order.kind === 'start' ? order.terms : []));
    return newMaintenance(terms!, [], 'id', NOTICE_READER, NOW);
  }
  const first = startedFor(gke(NEXT_WEEK));

  test("starts one maintenance, with the cloud's time as its deadline", () => {
    expect([first, startedFor(REDEPLOY)]).toMatchObject([
      { deadline: NEXT_WEEK, action: 'reboot' },
      { deadline: NEXT_WEEK, action: 'replace' },
    ]);
    expect(orders(gke(NEXT_WEEK), [first])).toEqual([]);
  });

  test.for<[string, NodeFields, object]>([
    ['by default', gke(NEXT_WEEK), {}],
    ['for another pool', gke(NEXT_WEEK), { cloudNotices: [{ cloud: 'gke', selector: 'pool=a' }] }],
    ['in dry run', gke(NEXT_WEEK), { ...heeding, dryRun: true }],
    ['after its time', gke(NOW - DAY), heeding],
    ['once the cloud is at work', aks('Reboot Started :'), heeding],
  ])('starts none %s', ([, fields, settings]) => {
    expect(orders(fields, [], { settings })).toEqual([]);
  });

  test('that is withdrawn, moved or for a machine that has gone ends its maintenance', () => {
    expect(kinds({}, [first])).toEqual(['withdraw']);
    expect(kinds(gke(NEXT_WEEK + DAY), [first])).toEqual(['withdraw', 'start']);
    expect(kinds({ ...gke(NEXT_WEEK), uid: 'successor' }, [first])).toEqual(['withdraw', 'start']);
    expect(kinds(aks('Redeploy Started :'), [startedFor(REDEPLOY)])).toEqual([]);
  });

  test('that comes back is answered again, unless a person has cancelled', () => {
    const cancelledBy = (by: string) => [cancel(first, { by, at: NOW, reason: '' })];
    expect(startedFor(gke(NEXT_WEEK), cancelledBy(NOTICE_READER)).name).not.toBe(first.name);
    expect(orders(gke(NEXT_WEEK), cancelledBy('sam'))).toEqual([]);
  });

  test('that becomes imminent brings its maintenance forward', () => {
    expect(orders({ ...gke(NEXT_WEEK), ...IMPENDING }, [first])).toEqual([
      { kind: 'amend', name: first.name, change: { deadline: undefined } },
    ]);
  });

  test('that outlasts its maintenance keeps that from expiring, and starts no other', () => {
    const done = { ...first, state: 'done' as const, endedAt: NOW };
    expect(orders(gke(NEXT_WEEK), [done], { now: NOW + DAY })).toEqual([
      { kind: 'amend', name: first.name, change: { keptAt: NOW + DAY } },
    ]);
  });

  test('cannot name an action that there is not', () => {
    expect(() => policyOf({ cloudNotices: [{ cloud: 'gke', action: 'rebot' }] })).toThrow(
      /cloudNotices\[0\].action.*reboot/,
    );
  });
});
