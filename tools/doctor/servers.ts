import { status as grpcStatus } from '@grpc/grpc-js';
import { isGrpcServiceError, type Client } from '@temporalio/client';
import type { Config } from '../../config/schema.js';
import { explainTemporalError, temporalClient, temporalTarget } from '../../config/temporal.js';
import { PHASE_ATTRIBUTE, SINCE_ATTRIBUTE } from '../../contract/node.js';
import { plural } from '../../core/text.js';
import { DURABLE } from '../../platform/store/documents.js';
import { Store } from '../../platform/store/store.js';
import { check, fail, ok, warn, type Finding, type Verdict } from './finding.js';
import { refuseIfOld } from './versions.js';

const DEADLINE_MS = 10_000;
/** A value of Temporal's TaskQueueType. */
const WORKFLOW_TASKS = 1;

export function examineMongo({ mongodb }: Config): Promise<Finding> {
  return check('MongoDB', async () => {
    const store = await Store.open(mongodb);
    try {
      const open = await store.ledgers.openNames();
      // No node has this name, but the write is still authorized and needs a primary.
      await store.ledgers.documents.updateOne({ _id: '' }, { $set: { revision: 0 } }, DURABLE);
      return ok(`database ${mongodb.database} can be read and written; ${plural(open.length, 'open node')}`);
    } finally {
      await store.close();
    }
  });
}

export async function examineTemporal(config: Config): Promise<Finding[]> {
  const target = temporalTarget(config);
  const client = temporalClient(target);
  const ask = (name: string, look: () => Promise<Verdict>): Promise<Finding> =>
    check(name, () =>
      client.withDeadline(Date.now() + DEADLINE_MS, look).catch((error) => fail(explainTemporalError(target, error))),
    );
  try {
    const server = await ask('Temporal', async () => {
      await client.workflowService.describeNamespace({ namespace: target.namespace });
      const { serverVersion } = await client.workflowService.getSystemInfo({});
      return (
        refuseIfOld('Temporal', serverVersion) ?? ok(`namespace ${target.namespace} at ${target.connection.address}`)
      );
    });
    if (server.result === 'fail') return [server];
    return [
      server,
      await ask('search attributes', () => judgeAttributes(client)),
      await ask('workers', () => judgeWorkers(client, config.temporal.taskQueue)),
    ];
  } finally {
    await client.connection.close();
  }
}

/** Temporal Cloud does not list them, so a query is the test that works everywhere. */
async function judgeAttributes(client: Client): Promise<Verdict> {
  const names = `${PHASE_ATTRIBUTE.name} (Keyword) and ${SINCE_ATTRIBUTE.name} (Datetime)`;
  const { namespace } = client.options;
  const query = `${PHASE_ATTRIBUTE.name} = 'held' AND ${SINCE_ATTRIBUTE.name} > '2000-01-01T00:00:00Z'`;
  try {
    await client.workflowService.countWorkflowExecutions({ namespace, query });
    return ok(names);
  } catch (error) {
    if (!isGrpcServiceError(error) || error.code !== grpcStatus.INVALID_ARGUMENT) throw error;
  }
  return client.connection.operatorService.listSearchAttributes({ namespace }).then(
    () => warn(`${names} are missing; a worker adds them when it starts`),
    () => fail(`${names} are missing, and Lazaret may not add them; add them to the namespace`),
  );
}

async function judgeWorkers(client: Client, name: string): Promise<Verdict> {
  const request = { namespace: client.options.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_TASKS };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  if (pollers.length > 0) return ok(`${pollers.length} polled the task queue ${name} in the last few minutes`);
  return warn(`none polls the task queue ${name}; start lazaret serve`);
}
