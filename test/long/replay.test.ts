import { expect, onTestFinished, test } from 'vitest';
import { BREAKER_ID, BREAKER_WORKFLOW, breakerQueue } from '../../contract/breaker.js';
import { NODE_WORKFLOW, nodeWorkflowId } from '../../contract/node.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { WAIT_MS } from '../support/until.js';

const START_TIMER = 3;

/** Answers the run's first task as no code of ours would, so that its history cannot be replayed. */
async function startSpoilt({ temporal }: Rig, type: string, workflowId: string, taskQueue: string, input: object) {
  const { workflow, workflowService, options } = temporal;
  const { firstExecutionRunId } = await workflow.start(type, { workflowId, taskQueue, args: [input] });
  const { namespace } = options;
  const { taskToken } = await temporal.withDeadline(Date.now() + WAIT_MS, () =>
    workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name: taskQueue } }),
  );
  const timer = { timerId: '999', startToFireTimeout: { nanos: 1_000_000 } };
  const commands = [{ commandType: START_TIMER, startTimerCommandAttributes: timer }];
  await workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
  return workflow.getHandle(workflowId, firstExecutionRunId);
}

test('a run whose history does not replay gives way to a new one, and the node is repaired', async () => {
  const rig = await startRig(UNLIMITED, { serve: false });
  onTestFinished(rig.close);
  await rig.addNode('n1');
  const spoilt = [
    await startSpoilt(rig, BREAKER_WORKFLOW, BREAKER_ID, breakerQueue('lazaret'), {}),
    await startSpoilt(rig, NODE_WORKFLOW, nodeWorkflowId('n1'), 'lazaret', { node: 'n1' }),
  ];
  await rig.startServe();
  for (const run of spoilt) await expect.poll(async () => (await run.describe()).status.name).toBe('FAILED');

  await rig.send(gpuFault('n1'));
  expect(await rig.outcome('n1')).toBe('released');
  expect(rig.repairs('n1')).toHaveLength(1);
});
