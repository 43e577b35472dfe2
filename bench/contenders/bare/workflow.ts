import { proxyLocalActivities } from '@temporalio/workflow';

const { cordon } = proxyLocalActivities<{ cordon(node: string): Promise<void> }>({ startToCloseTimeout: '30s' });

/** The least that a workflow for each node can do. */
export async function bareWorkflow(node: string) {
  await cordon(node);
}
