import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { BSON, MongoClient } from 'mongodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, type Lazaret } from '../../client/index.js';
import { parseConfig } from '../../config/load.js';
import type { Node } from '../../core/kubernetes.js';
import { unmarkPatch } from '../../core/marks/patch.js';
import { PHASES } from '../../core/phases.js';
import { Store } from '../../platform/store/store.js';
import { settleMarks } from '../core/support.js';
import { laneServers } from '../support/lanes.js';
import { uniqueName } from '../support/workloads.js';
import { parseHistory } from '../upgrade/histories.js';
import { FOREIGN_TAINT } from '../upgrade/scenes.js';

// `npm run fixtures` records these. Once a version is released, its folder never changes.
const FIXTURES = 'test/fixtures';
const RELEASES = readdirSync(FIXTURES).filter((name) => /^v\d+$/.test(name));
const OUTCOMES = ['released', 'overridden', 'node-gone', 'no-action'];

Runtime.install({ logger: new DefaultLogger('ERROR') });

describe.each(RELEASES)('what release %s stored', (release) => {
  const read = (file: string) => readFileSync(join(FIXTURES, release, file), 'utf8');
  const namesIn = (folder: string) =>
    readdirSync(join(FIXTURES, release, folder)).map((file) => basename(file, '.json'));
  const recording = JSON.parse(read('recording.json'));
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

  test.each(PHASES)('a node that was %s shows so, and the decision for it stands', async (phase) => {
    expect(await lazaret.nodes.status(phase)).toMatchObject({ phase });
    const [{ ledger }, fleet] = await Promise.all([store.ledgers.read(phase), store.fleet.seenBy(phase)]);
    const [policy, now] = [parseConfig(recording.config), Date.parse(recording.at)];
    const { step, node } = settleMarks({ ledger, node: nodes.get(phase), policy, ...fleet, now });
    expect(node?.spec).toEqual(nodes.get(phase)?.spec);
    expect(step.explanation?.phase).toBe(phase);
  });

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
});
