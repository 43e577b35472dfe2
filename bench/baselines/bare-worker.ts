import { NativeConnection, Worker } from '@temporalio/worker';
import { fileURLToPath } from 'node:url';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { nodePath } from '../../platform/kube/paths.js';

const [address, kubeconfig] = process.argv.slice(2);
const kube = openKube(kubeconfig);

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'bare',
  workflowsPath: fileURLToPath(new URL('bare-workflow.ts', import.meta.url)),
  activities: {
    cordon: async (node: string) => void (await kube.patch(nodePath(node), { spec: { unschedulable: true } })),
  },
});
console.log('polling Temporal');
await worker.run();
