import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { AgentRecord } from '../../core/detection/lapses.js';
import type { HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import type { Node } from '../../core/kubernetes.js';
import { emptyLedger } from '../../core/ledger.js';
import { SilentAgents } from '../../ingest/silent-agents.js';

const FATAL = { isFatal: true, recommendedAction: 'RESTART_VM' };

/** The nodes a and b, which have agents, and c, which has none. */
function fleet(heartbeat: object = {}) {
  let now = Date.UTC(2026, 0);
  const [records, objects, events] = [new Map<string, AgentRecord>(), new Map<string, Node>(), [] as HealthEvent[]];
  const setReady = (name: string, status: string) =>
    objects.set(name, {
      metadata: {
        name,
        uid: name,
        resourceVersion: '1',
        creationTimestamp: '2025-01-01T00:00:00Z',
        labels: { gpu: 'yes' },
      },
      spec: {},
      status: { conditions: [{ type: 'Ready', status, lastTransitionTime: new Date(now).toISOString() }] },
    } as Node);
  const { agent } = parseConfig({ agent: { heartbeat } });
  const newWorker = () =>
    new SilentAgents({
      agents: {
        all: async () => structuredClone(records),
        swapLapse: async (name, _before, lapse) => !!records.set(name, { ...records.get(name), lapse }),
        forget: async (names) => names.forEach((name) => records.delete(name)),
      },
      nodes: { objects, fresh: true },
      settings: () => agent.heartbeat,
      accept: async (sent) => events.push(...(sent as HealthEvent[])),
    });
  let worker = newWorker();
  for (const name of ['a', 'b', 'c']) setReady(name, 'True');
  return {
    records,
    objects,
    setReady,
    restartAfter: (minutes: number) => void ((now += minutes * 60_000), (worker = newWorker())),
    async pass(minutes: number, ...heard: string[]) {
      for (let minute = 0; minute < minutes; minute++) {
        now += 60_000;
        for (const name of heard) records.set(name, { ...records.get(name), heardAt: now });
        await worker.look(now);
      }
    },
    faults: () =>
      [...objects.keys()].flatMap((name) =>
        fold(
          emptyLedger(name),
          events.filter(({ nodeName }) => nodeName === name),
          [],
        ).faults.map(
          ({ event, sightings }) => `${name} ${event.isFatal ? event.recommendedAction : 'mild'} ${sightings.length}`,
        ),
      ),
  };
}

describe('an agent that goes silent', () => {
  test('is a mild fault until it is heard again, or has been gone for a day', async () => {
    const { pass, faults, records } = fleet();
    await pass(1, 'a', 'b');
    await pass(4, 'b');
    expect(faults()).toEqual([]);
    await pass(1, 'b');
    expect(faults()).toEqual(['a mild 1']);
    await pass(1, 'a', 'b');
    expect(faults()).toEqual([]);
    await pass(24 * 60, 'b');
    expect(faults()).toEqual(['a mild 1']);
    await pass(10, 'b');
    expect([faults(), [...records.keys()]]).toEqual([[], ['b']]);
  });

  test('can be fatal, is then never forgotten, and is seen only once, since silence is no evidence', async () => {
    const { pass, faults, setReady, restartAfter } = fleet(FATAL);
    await pass(1, 'a', 'b');
    await pass(5, 'b');
    setReady('a', 'True');
    restartAfter(1);
    await pass(25 * 60, 'b');
    expect(faults()).toEqual(['a RESTART_VM 1']);
  });

  test('is not fatal while no agent gets through, nor just after', async () => {
    const { pass, faults } = fleet({ ...FATAL, timeout: '2m' });
    await pass(10, 'a', 'b');
    await pass(60);
    await pass(2, 'b');
    expect(faults()).toEqual(['a mild 1']);
  });

  test('is given its time anew after Lazaret was away, and after its node was not Ready', async () => {
    const { pass, faults, setReady, restartAfter } = fleet(FATAL);
    await pass(1, 'a', 'b');
    restartAfter(60);
    await pass(4, 'b');
    setReady('a', 'Unknown');
    await pass(60, 'b');
    setReady('a', 'True');
    await pass(4, 'b');
    expect(faults()).toEqual([]);
  });

  test('is missed where a selector expects one, and leaves no record when its Node goes', async () => {
    const { pass, faults, objects, records } = fleet({ selector: 'gpu=yes' });
    await pass(6, 'a', 'b');
    expect(faults()).toEqual(['c mild 1']);
    objects.delete('c');
    await pass(1, 'a', 'b');
    expect([...records.keys()]).toEqual(['a', 'b']);
  });
});
