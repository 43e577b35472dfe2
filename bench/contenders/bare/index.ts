import { Client, Connection } from '@temporalio/client';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { supervise, untilReady } from '../../../tools/sandbox/servers/index.js';
import { inParallel } from '../../lab/lab.js';
import { SENDERS } from '../../lab/senders.js';
import type { Contender } from '../contender.js';

export const bare: Contender = {
  name: 'Bare workflows',
  repairs: false,
  async start({ dir, servers, atEnd, keep }) {
    const script = fileURLToPath(new URL('worker.ts', import.meta.url));
    const args = ['--import', 'tsx', script, servers.temporalAddress, servers.kubeconfig];
    const worker = supervise(process.execPath, args, { logFile: join(dir, 'bare.log') });
    keep('the bare worker', worker);
    await untilReady('the bare worker', worker, async () => worker.logs().includes('polling Temporal'));
    const connection = await Connection.connect({ address: servers.temporalAddress });
    atEnd(() => connection.close());
    const { workflow } = new Client({ connection });
    const start = (node: string) =>
      workflow.signalWithStart('bareWorkflow', { workflowId: node, taskQueue: 'bare', args: [node], signal: 'fault' });
    return { report: (nodes) => inParallel(SENDERS, nodes, start) };
  },
};
