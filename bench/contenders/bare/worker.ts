import { bundleWorkflowCode, DefaultLogger, Worker } from '@temporalio/worker';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { openKube } from '../../../platform/kube/kubeconfig.js';
import { nodePath } from '../../../platform/kube/paths.js';
import { packageRoot } from '../../../platform/package-root.js';
import { createWorkers, installRuntime } from '../../../worker/temporal-workers.js';

const [address = '', kubeconfig] = process.argv.slice(2);
const kube = openKube(kubeconfig);

const workflowBundle = await bundleWorkflowCode({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  preloadModules: [join(packageRoot(), 'dist/workflows/preload.js')],
  logger: new DefaultLogger('ERROR'),
});

// Lazaret's own code makes the worker, so that the SDK's settings cannot drift apart. Only the workflows differ.
const { create } = Worker;
Worker.create = function (options) {
  return create.call(this, { ...options, workflowBundle });
};

installRuntime();
const { nodes } = await createWorkers({ connection: { address }, namespace: 'default' }, 'bare', {
  cordon: async (node: string) => void (await kube.patch(nodePath(node), { spec: { unschedulable: true } })),
});
console.log('polling Temporal');
await nodes.run();
