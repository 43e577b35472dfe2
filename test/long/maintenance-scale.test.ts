import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { BSON } from 'mongodb';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import type { Context } from '../../activities/context.js';
import { advanceMaintenance } from '../../activities/maintenance.js';
import type { MaintenanceWatch } from '../../contract/maintenance.js';
import { endWork } from '../../core/maintenance/planned-work.js';
import { lineUp } from '../../core/maintenance/running-order.js';
import { packageRoot } from '../../platform/package-root.js';
import { startMaintenance } from '../../platform/store/maintenance-orders.js';
import { Store } from '../../platform/store/store.js';
import { wakeMaintenances } from '../../worker/wakeups/maintenances.js';
import { gpuNode, policyOf } from '../core/support.js';
import { startRig, type Rig } from '../support/rig.js';
import { LONG_WAIT_MS, until } from '../support/until.js';

const NODES = 10_000;
const AT_A_TIME = 250;

let rig: Rig;
let store: Store;
beforeAll(async () => {
  rig = await startRig({}, { serve: false, simulate: false });
  store = await Store.open({ uri: rig.servers.mongoUri, database: rig.db.databaseName, retention: 86_400_000 });
  await store.createIndexes();
});
afterAll(async () => {
  await store.close();
  await rig.close();
});

/** The workflow, its activity and the store are real. The test stands in for the nodes and their own workflows. */
test('a maintenance of 10,000 nodes keeps its histories, its document and its reads small', async () => {
  const { temporal, servers, kube } = rig;
  const policy = policyOf();
  const nodes = Array.from({ length: NODES }, (_, index) => gpuNode({ name: `n${index}` }));
  const cache = { fresh: true, objects: new Map(nodes.map((node) => [node.metadata.name, node])) };
  const context = { store, kube, temporal, nodes: cache, policy: () => policy } as Context;
  const terms = { name: 'big', action: 'reboot', reason: 'a test', maxParallel: AT_A_TIME, maxFailures: 0 };
  await startMaintenance(
    store,
    terms,
    lineUp(
      nodes.map((node) => ({ node, pods: 0 })),
      policy,
      Date.now(),
    ),
    'sam',
  );
  const readAll = vi.spyOn(store.maintenanceNodes, 'all');
  const readSome = vi.spyOn(store.maintenanceNodes, 'waiting');

  const connection = await NativeConnection.connect({ address: servers.temporalAddress });
  const worker = await Worker.create({
    ...{ connection, namespace: temporal.options.namespace, taskQueue: 'lazaret' },
    workflowBundle: { codePath: join(packageRoot(), 'dist/workflow-bundle.js') },
    activities: { advanceMaintenance: (watch: MaintenanceWatch) => advanceMaintenance(context, watch) },
  });
  const handedOver: string[] = [];
  let largestDocument = 0;
  async function finishNodes() {
    const open = await store.ledgers.openNames();
    handedOver.push(...open);
    await Promise.all(open.map((node) => store.ledgers.update(node, (ledger) => endWork(ledger, 'done'))));
    const { maintenance } = (await store.maintenances.read('big'))!;
    largestDocument = Math.max(largestDocument, BSON.calculateObjectSize(maintenance));
    return maintenance.state === 'done';
  }
  await wakeMaintenances(context, 'lazaret');
  const handle = temporal.workflow.getHandle('maintenance/big');
  const result = await worker.runUntil(until('all nodes', finishNodes, LONG_WAIT_MS).then(() => handle.result()));
  await connection.close();

  expect([result, handedOver.length, new Set(handedOver).size]).toEqual([
    `done: ${NODES} of ${NODES} done`,
    NODES,
    NODES,
  ]);
  const runs = [];
  for (let runId: string | null | undefined = (await handle.describe()).runId; runId;) {
    const run = temporal.workflow.getHandle('maintenance/big', runId);
    runs.push(await run.describe());
    runId = (await run.fetchHistory()).events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  expect(runs.length).toBeGreaterThan(1);
  expect(Math.max(...runs.map(({ historyLength }) => historyLength))).toBeLessThan(250);
  expect(Math.max(...runs.map(({ historySize = Infinity }) => historySize))).toBeLessThan(200_000);
  expect(largestDocument).toBeLessThan(50_000);
  expect(readAll).not.toHaveBeenCalled();
  expect(Math.max(...readSome.mock.calls.map(([, , limit]) => limit))).toBeLessThan(2 * AT_A_TIME);
});
