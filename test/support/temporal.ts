import { Client, Connection } from '@temporalio/client';
import { until } from './until.js';

const RETENTION = { seconds: 24 * 60 * 60 };

/** Registers a namespace, and returns a client once the server's caches know it. */
export async function openNamespace(address: string, namespace: string) {
  const connection = await Connection.connect({ address });
  const { workflowService } = connection;
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: RETENTION as never });
  const client = new Client({ connection, namespace });
  await until(`namespace ${namespace} to be usable`, () => client.workflow.count().catch(() => false));
  return client;
}

/** Ends the namespace's schedules and workflows, whose timers would otherwise slow down later tests. */
export async function quietNamespace(client: Client) {
  const alreadyOver = () => undefined;
  for await (const { scheduleId } of client.schedule.list()) {
    await client.schedule.getHandle(scheduleId).delete().catch(alreadyOver);
  }
  for await (const { workflowId } of client.workflow.list({ query: 'ExecutionStatus = "Running"' })) {
    await client.workflow.getHandle(workflowId).terminate('the test is over').catch(alreadyOver);
  }
}

/** A run's history is short by design, since it continues as new. This is the whole chain, up to the latest run. */
export async function eventsOfAllRuns(client: Client, workflowId: string) {
  const eventsOf = async (runId?: string) =>
    (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
  const events = await eventsOf();
  for (let earlier; (earlier = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId);) {
    events.unshift(...(await eventsOf(earlier)));
  }
  return events;
}

/** Waits until an activity of the node's workflow has failed and is backing off. */
export function failingActivity(client: Client, node: string, type: string) {
  return until(`${type} to fail on ${node}`, async () => {
    const description = await client.workflow
      .getHandle(`node/${node}`)
      .describe()
      .catch(() => undefined);
    return description?.raw.pendingActivities?.find(
      ({ activityType, lastFailure }) => activityType?.name === type && lastFailure,
    );
  });
}
