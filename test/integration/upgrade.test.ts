import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { BSON, MongoClient } from 'mongodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, type Lazaret } from '../../client/index.js';
import { parseConfig } from '../../config/load.js';
import { healthEvent, type HealthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import { endingOf } from '../../core/maintenance/members.js';
import { unmarkPatch } from '../../core/marks/patch.js';
import { foldWithPatterns } from '../../core/patterns/progress.js';
import { PHASES } from '../../core/phases.js';
import { stampAt } from '../../core/stamp.js';
import { OptOutLog } from '../../nvsentinel/compare/opt-out-log.js';
import { Bookmarks, Sessions } from '../../nvsentinel/store/bookkeeping.js';
import { Outbox } from '../../platform/store/outbox.js';
import { Pages } from '../../platform/store/pages.js';
import { Store } from '../../platform/store/store.js';
import { settleMarks } from '../core/support.js';
import { laneServers } from '../support/lanes.js';
import { uniqueName } from '../support/workloads.js';
import { FLEET_PHASES, MAINTENANCES, WARNING } from '../upgrade/fleet-scenes.js';
import { parseHistory } from '../upgrade/histories.js';
import { THEIR_EVENTS } from '../upgrade/leftovers.js';
import { fixturesOf, RELEASES } from '../upgrade/releases.js';
import { FOREIGN_TAINT } from '../upgrade/scenes.js';

const OUTCOMES = ['released', 'overridden', 'node-gone', 'no-action'];

Runtime.install({ logger: new DefaultLogger('ERROR') });

describe.each(RELEASES)('what release %s stored', (release) => {
  const { read, namesIn } = fixturesOf(release);
  const recording = JSON.parse(read('recording.json'));
  const [policy, now] = [parseConfig(recording.config), Date.parse(recording.at)];
  const nodes = new Map((JSON.parse(read('nodes.json')) as Node[]).map((node) => [node.metadata.name, node]));
  let store: Store;
  let lazaret: Lazaret;

  beforeAll(async () => {
    const mongodb = { uri: laneServers().mongoUri, database: uniqueName(release), retention: 60_000 };
    const mongo = await MongoClient.connect(mongodb.uri);
    for (const name of namesIn('documents')) {
      await mongo
        .db(mongodb.database)
        .collection(name)
        .insertMany(BSON.EJSON.parse(read(`documents/${name}.json`)));
    }
    await mongo.close();
    [store, lazaret] = await Promise.all([Store.open(mongodb), connect({ mongodb, by: 'test' })]);
  });
  afterAll(() => Promise.all([store.close(), lazaret.close()]));

  test('every history replays, and one that was tampered with does not', async () => {
    const texts = new Map(namesIn('histories').map((name) => [name, read(`histories/${name}.json`)]));
    const expected = ['breaker', 'sweep', ...[...PHASES, ...OUTCOMES].map((name) => `node-${name}`)];
    expect([...texts.keys()]).toEqual(expect.arrayContaining(expected));
    texts.set('tampered', texts.get('node-draining')!.replaceAll('"activityType":{"name":"', '$&other-'));

    const histories = [...texts].map(([workflowId, text]) => ({ workflowId, history: parseHistory(text) }));
    const options = { workflowBundle: { codePath: 'dist/workflow-bundle.js' } };
    const errors: Record<string, unknown> = {};
    for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
      if (error) errors[workflowId] = error;
    }
    expect(errors).toEqual({ tampered: expect.objectContaining({ name: 'DeterminismViolationError' }) });
  });

  async function expectToStand(name: string, phase: string) {
    expect(await lazaret.nodes.status(name)).toMatchObject({ phase });
    const [{ ledger }, fleet] = await Promise.all([store.ledgers.read(name), store.fleet.seenBy(name)]);
    const incidents = await store.incidents.list('open');
    const { step, node } = settleMarks({ ledger, node: nodes.get(name), policy, ...fleet, incidents, now });
    expect(node?.spec).toEqual(nodes.get(name)?.spec);
    expect(step.explanation?.phase).toBe(phase);
  }

  test.each(PHASES)('a node that was %s shows so, and the decision for it stands', (phase) =>
    expectToStand(phase, phase),
  );

  test.each(OUTCOMES)('a node that ended as %s keeps its outcome and history', async (outcome) => {
    expect(await lazaret.nodes.status(outcome)).toMatchObject({ phase: 'healthy', outcome });
    expect(await lazaret.nodes.history(outcome)).toContainEqual(expect.objectContaining({ outcome }));
  });

  test('permits, pauses, silences, unfolded events and unsent signals are found', async () => {
    expect(await lazaret.breaker.status()).toMatchObject({
      state: 'closed',
      waiting: { disrupt: 1 },
      disrupting: expect.arrayContaining([expect.objectContaining({ node: 'remediating' })]),
      pauses: [{ name: 'lab' }],
    });
    expect((await store.fleet.controls()).silences).toHaveLength(1);
    expect(await store.journal.pendingFor('unfolded')).toMatchObject([{ checkName: 'Late' }]);
    expect(await store.wakes.claim(100, 0)).toContainEqual(expect.objectContaining({ node: 'held' }));
  });

  test('the marks on a Node come off, and no others', () => {
    const { spec, metadata } = unmarkPatch(nodes.get('draining')!)!;
    expect(spec).toEqual({ unschedulable: null, taints: [FOREIGN_TAINT] });
    expect(metadata.labels).toMatchObject({ 'example.com/faulty': null });
    expect(metadata.labels).not.toHaveProperty(['kubernetes.io/hostname']);
    expect(metadata.annotations).toMatchObject({ 'lazaret.dev/marks': null });
  });

  // Version 1 stored nothing of what follows.
  if (release === 'v1') return;

  test.each(['node-quarantined', 'maintenance-waiting', 'breaker'])('%s has both runs of a continue-as-new', (name) => {
    const eventsOf = (file: string) => parseHistory(read(`histories/${file}.json`)).events;
    const next = eventsOf(`${name}-before`).at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
    expect(next).toBeTruthy();
    expect(eventsOf(name)[0]?.workflowExecutionStartedEventAttributes?.originalExecutionRunId).toBe(next);
  });

  test("the breaker's history has a pass", () => {
    const { events } = parseHistory(read('histories/breaker-before.json'));
    const updates = events.map((event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest);
    expect(updates.map((update) => update?.input?.name)).toContain('protect');
  });

  test.each(Object.entries(FLEET_PHASES))('the node %s is %s, and the decision for it stands', expectToStand);

  test('one more warning completes the evidence of a pattern', async () => {
    const { ledger } = await store.ledgers.read('suspect');
    const from = { nodeName: 'suspect', agent: 'gpu-health-monitor', generatedTimestamp: stampAt(now) };
    const checksAfter = (...events: HealthEvent[]) =>
      foldWithPatterns(ledger, events, policy).faults.map(({ event }) => event.checkName);
    expect(checksAfter()).not.toContain('RemapsPileUp');
    expect(checksAfter(healthEvent({ ...from, ...WARNING }))).toContain('RemapsPileUp');
  });

  test('the incident is found, with its cause', async () => {
    const { items } = await lazaret.operations.listIncidents({});
    expect(items).toMatchObject([{ state: 'repairing', group: 'r7', causes: ['cause'], members: { length: 3 } }]);
  });

  test('each maintenance shows its state and its nodes, and one under way goes on', async () => {
    const views = await Promise.all(MAINTENANCES.map((name) => lazaret.operations.getMaintenance({ name })));
    expect(views.map(({ state, nodes }) => [state, ...nodes.map((one) => `${one.node} ${one.state}`).sort()])).toEqual([
      ['done', 'maintained done'],
      ['running', 'in-maintenance running', 'next-in-line waiting'],
      ['waiting', 'not-due waiting'],
    ]);
    const endingOn = async (node: string, name: string) => {
      const [{ ledger }, stored] = await Promise.all([store.ledgers.read(node), store.maintenances.read(name)]);
      return endingOf(ledger, stored!.maintenance, 1)?.state ?? ledger.planned?.handover?.maintenance;
    };
    expect([await endingOn('maintained', 'done'), await endingOn('in-maintenance', 'running')]).toEqual([
      'done',
      'running',
    ]);
  });

  test("records, the fleet's size and the audit are found", async () => {
    for (const outcome of OUTCOMES) expect(await store.records.ofNode(outcome)).toMatchObject([{ outcome }]);
    expect(await store.records.digests(0)).toContainEqual(expect.objectContaining({ node: 'maintained' }));
    expect((await store.fleetSizes.all())[0]?.nodes).toBeGreaterThan(0);
    expect(await store.audit.since(0, { node: 'maintained', limit: 10 })).toMatchObject([
      { action: 'maintenance start', by: 'operator', outcome: 'done' },
    ]);
  });

  test("pages, unsent notifications, heartbeats and our place in NVSentinel's store are found", async () => {
    const { db } = store;
    expect((await new Pages(db).read('slack/channel')).pages).toContainEqual(
      expect.objectContaining({ node: 'needs-attention' }),
    );
    // Each was put off when its receiver refused it, and a test may run before that time.
    await db.collection('outbox').updateMany({}, { $set: { dueAt: 0 } });
    expect((await new Outbox(db, 0).due('tickets')).map(({ entry }) => entry.breaker ?? entry.incident?.state)).toEqual(
      ['tripped', 'reset', 'gathering', 'repairing'],
    );
    expect((await store.agents.all()).get('released')).toMatchObject({ heardAt: expect.any(Number) });
    expect(await new Bookmarks(db).open(THEIR_EVENTS)).toMatchObject({ resumeToken: { _data: '82' } });
    expect(await new Sessions(db).read('draining')).toMatchObject({ episode: 1, eventIds: { length: 1 } });
    expect((await new OptOutLog(db).changesOf(['opted-out'])).get('opted-out')).toMatchObject([
      { labels: { 'lazaret.dev/managed': 'false' } },
    ]);
  });
});
