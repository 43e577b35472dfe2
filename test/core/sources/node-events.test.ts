import { expect, test } from 'vitest';
import { fold } from '../../../core/faults/fold.js';
import { eventsForNodeEvent, isAbout, type NodeEvent } from '../../../core/sources/node-events.js';
import { Story } from '../repair/story.js';
import { at, gpuNode, ledgerOf, policyOf } from '../support.js';

const RULES = [{ reason: 'KernelOops', isFatal: true, recommendedAction: 'RESTART_VM', healthyReason: 'Rebooted' }];

function eventsOf(fields: Partial<NodeEvent>) {
  const metadata = { name: 'n1.17a', namespace: 'default', uid: 'e', resourceVersion: '1', creationTimestamp: at(0) };
  return eventsForNodeEvent({ metadata, involvedObject: { name: 'n1' }, reason: 'KernelOops', ...fields }, RULES);
}

test.for([
  [{ firstTimestamp: at(1), lastTimestamp: at(2), eventTime: null, count: 2 }, 2],
  [{ lastTimestamp: null, eventTime: at(1), series: { count: 2, lastObservedTime: at(3) } }, 3],
  [{ firstTimestamp: null, lastTimestamp: null, eventTime: at(1) }, 1],
  [{ reason: 'KernelOOPS' }, 0],
] as const)('an Event is dated by its latest occurrence: %j', ([fields, seconds]) => {
  expect(eventsOf(fields)).toMatchObject([{ checkName: 'KernelOops', isFatal: true, generatedTimestamp: at(seconds) }]);
});

test("other reasons and Lazaret's own Events are no faults", () => {
  expect(eventsOf({ reason: 'Starting' })).toEqual([]);
  expect(eventsOf({ source: { component: 'lazaret' } })).toEqual([]);
});

test("an Event with a predecessor's UID is not about the Node", () => {
  const uids = ['uid-n1', 'n1', undefined, 'uid-earlier'];
  const about = uids.map((uid) => isAbout({ involvedObject: { name: 'n1', uid } } as NodeEvent, gpuNode()));
  expect(about).toEqual([true, true, true, false]);
});

test('the healthy reason ends only what came before it', () => {
  const rebooted = eventsOf({ reason: 'Rebooted', lastTimestamp: at(5) });
  expect(ledgerOf(...rebooted, ...eventsOf({ lastTimestamp: at(4) })).faults).toEqual([]);
  expect(ledgerOf(...rebooted, ...eventsOf({ lastTimestamp: at(6) })).faults).toHaveLength(1);
});

test('a repair ends the fault, the same Event does not bring it back, and a new occurrence climbs the ladder', () => {
  const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['reboot', 'replace'] } } }));
  const see = (lastTimestamp: string) => story.change((ledger) => fold(ledger, eventsOf({ lastTimestamp }), []));
  expect(see(at(0)).wait(1000).carryOut().says()).toBe('finish');
  expect(see(at(0)).says()).toBe('finish');
  story.wait(60_000);
  expect(see(at(60)).next()).toMatchObject({ kind: 'order', plan: { action: 'replace' } });
});
