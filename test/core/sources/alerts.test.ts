import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../../config/load.js';
import type { HealthEvent } from '../../../core/event.js';
import { fold } from '../../../core/faults/fold.js';
import { emptyLedger } from '../../../core/ledger.js';
import { readNotification } from '../../../ingest/parse/alerts.js';
import { alertOf, notificationOf } from '../../support/alerts.js';
import { MINUTE, Story } from '../repair/story.js';
import { at, NOW, policyOf } from '../support.js';

const { alertmanager } = parseConfig({
  remediation: { ladders: { disk: ['reboot'] } },
  alertmanager: {
    rules: [
      { match: 'kind=xid', isFatal: true, recommendedAction: 'restart_vm', clearedBy: 'repair' },
      { match: 'kind=scraped', nodeLabel: 'instance', isFatal: true, recommendedAction: 'disk' },
      { match: 'alertname=DiskFailing', isFatal: true, recommendedAction: 'RESTART_VM' },
    ],
  },
});

function eventsOf(arrival: number, ...alerts: object[]) {
  const { readings } = readNotification(Buffer.from(notificationOf(alerts)), alertmanager, arrival);
  return [...readings].map((reading) => (reading as { event: HealthEvent }).event);
}

const faultsAfter = (events: HealthEvent[]) => fold(emptyLedger('n1'), events, ['GPU_UUID']).faults;

describe('an alert', () => {
  test("is a fault with its name as the check, and with dcgm-exporter's GPU and Xid", () => {
    const labels = { kind: 'xid', gpu: '3', UUID: 'GPU-1a', pci_bus_id: '00000000:1A:00.0', xid: '79' };
    expect(eventsOf(NOW + 30_000, alertOf(labels, NOW))).toMatchObject([
      {
        ...{ nodeName: 'n1', agent: 'alertmanager', componentClass: 'GPU', checkName: 'DiskFailing' },
        ...{ isFatal: true, recommendedAction: 'RESTART_VM', errorCode: ['79'], message: 'The disk is failing.' },
        entitiesImpacted: [
          { entityType: 'GPU', entityValue: '3' },
          { entityType: 'GPU_UUID', entityValue: 'GPU-1a' },
          { entityType: 'PCI', entityValue: '0000:1a:00.0' },
          { entityType: 'ALERT' },
        ],
        metadata: labels,
        generatedTimestamp: at(0),
      },
    ]);
  });

  test("finds its node in a scrape's address, and may ask for any ladder", () => {
    expect(eventsOf(NOW, alertOf({ kind: 'scraped', instance: 'GPU-7:9100' }, NOW))).toMatchObject([
      { nodeName: 'gpu-7', recommendedAction: 'CUSTOM', customRecommendedAction: 'disk' },
    ]);
  });

  test('resolves apart from others of its name on the same node', () => {
    const disks = [{ device: 'sda' }, { device: 'sdb' }, {}].map((labels) => alertOf(labels, NOW));
    const resolved = [{ device: 'sda' }, {}].map((labels) => alertOf(labels, NOW, NOW + 1000));
    const left = faultsAfter(eventsOf(NOW + 2000, ...disks, ...resolved));
    expect(left.map(({ event }) => event.metadata.device)).toEqual(['sdb']);
  });

  test('is the same event when two Alertmanagers repeat it', () => {
    const [first, second] = [0, 15_000].map((delay) => eventsOf(NOW + 60 * MINUTE + delay, alertOf({}, NOW)));
    expect(first).toEqual(second);
    expect(first).toMatchObject([{ generatedTimestamp: at(55 * 60) }]);
  });

  test('stays resolved whatever firing copies come within the lag, and fires again with a new start', () => {
    const delay = fc.integer({ min: 0, max: alertmanager.lag - 1 });
    const property = fc.property(fc.nat(600 * MINUTE), fc.array(delay), delay, (lasted, copies, late) => {
      const endsAt = NOW + lasted;
      const events = [
        ...eventsOf(endsAt + late, alertOf({}, NOW, endsAt)),
        ...copies.flatMap((copy) => eventsOf(endsAt + copy, alertOf({}, NOW))),
      ];
      expect(faultsAfter(events)).toEqual([]);
      expect(faultsAfter([...eventsOf(endsAt + 2, alertOf({}, endsAt + 1)), ...events])).toHaveLength(1);
    });
    fc.assert(property, { seed: 1 });
  });

  test('is ended by a resolution that comes after its repeats, however late', () => {
    const repeat = eventsOf(NOW + 60 * MINUTE, alertOf({}, NOW));
    expect(faultsAfter([...repeat, ...eventsOf(NOW + 60 * MINUTE, alertOf({}, NOW, NOW + MINUTE))])).toEqual([]);
  });
});

describe('a node with an alert', () => {
  const policy = policyOf({ remediation: { ladders: { RESTART_VM: ['reboot', 'replace'] } } });
  const notify = (story: Story, alert: object) =>
    story.change((ledger) => fold(ledger, eventsOf(story.now, alert), []));
  const firing = (labels = {}) => notify(new Story(policy), alertOf(labels, NOW)).wait(1000);

  test('is released when that resolves after its reboot', () => {
    const story = firing().carryOut().wait(1000);
    expect(notify(story, alertOf({}, NOW, story.now)).says()).toBe('finish');
    expect(story.ledger.lastEpisode?.outcome).toBe('released');
  });

  test('waits for it to fire again if it resolved during the reboot, and climbs if it does', () => {
    const rebooted = () => {
      const story = firing().intend().hear('running').setReady(false);
      notify(story, alertOf({}, NOW, story.now));
      return story
        .wait(MINUTE)
        .reboot()
        .setReady(true)
        .hear('succeeded')
        .wait(9 * MINUTE);
    };
    expect(rebooted().says()).toMatch(/^verifying: its alerts, which resolved before it was back, to stay resolved/);
    expect(rebooted().wait(MINUTE).says()).toBe('finish');

    const story = rebooted();
    notify(story, alertOf({}, story.now)).wait(policy.recovery.grace);
    expect(story.next()).toMatchObject({ kind: 'order', plan: { action: 'replace' } });
  });

  test('stays out if it resolves while the node hangs', () => {
    const story = firing().setReady(false).wait(1000);
    notify(story, alertOf({}, NOW, story.now)).wait(60 * MINUTE);
    expect(story.says()).toMatch(/^verifying: the node to be Ready/);
    expect(story.setReady(true).says()).toMatch(/to stay resolved/);
    expect(story.wait(10 * MINUTE).says()).toBe('finish');
  });

  test('is replaced for a repeat only if that is newer than the reboot by more than the lag', () => {
    const repeatedAfter = (minutes: number) => {
      const story = firing().carryOut();
      story.wait(minutes * MINUTE);
      return notify(story, alertOf({}, NOW)).wait(policy.recovery.timeout);
    };
    expect(repeatedAfter(4).says()).toMatch(/^needs-attention/);
    expect(repeatedAfter(7).next()).toMatchObject({ kind: 'order', plan: { action: 'replace' } });
  });

  test('with clearedBy: repair, heeds neither its resolution nor its repeats', () => {
    const labels = { kind: 'xid' };
    const story = firing(labels);
    expect(notify(story, alertOf(labels, NOW, story.now)).next()).toMatchObject({ kind: 'order' });
    expect(story.carryOut().says()).toBe('finish');
    expect(notify(story.wait(60 * MINUTE), alertOf(labels, NOW)).says()).toBe('finish');
    expect(notify(story, alertOf(labels, story.now)).next()).toMatchObject({ plan: { action: 'replace' } });
  });
});
