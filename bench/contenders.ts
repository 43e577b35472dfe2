import { Client, Connection } from '@temporalio/client';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { nodePath } from '../platform/kube/paths.js';
import { until } from '../test/support/until.js';
import { gpuFault } from '../tools/sandbox/cluster/index.js';
import { supervise } from '../tools/sandbox/servers/index.js';
import { inParallel, type Lab } from './lab/lab.js';

/** Reports a fault on each node, one call for each. It may return before they are cordoned. */
export type Report = (nodes: string[]) => Promise<unknown>;
export type Contender = (lab: Lab) => Promise<Report>;

const SENDERS = 16;

export const directPatches: Contender = async ({ kube }) => {
  return (nodes) => inParallel(SENDERS, nodes, (node) => kube.patch(nodePath(node), { spec: { unschedulable: true } }));
};

export const bareWorkflows: Contender = async ({ dir, servers, atEnd }) => {
  const script = fileURLToPath(new URL('baselines/bare-worker.ts', import.meta.url));
  const args = ['--import', 'tsx', script, servers.temporalAddress, servers.kubeconfig];
  const worker = supervise(process.execPath, args, { logFile: join(dir, 'bare.log') });
  atEnd(() => worker.kill());
  await until('the bare worker to poll', () => worker.logs().includes('polling Temporal'));
  const connection = await Connection.connect({ address: servers.temporalAddress });
  atEnd(() => connection.close());
  const { workflow } = new Client({ connection });
  return (nodes) =>
    inParallel(SENDERS, nodes, (node) =>
      workflow.signalWithStart('bareWorkflow', { workflowId: node, taskQueue: 'bare', args: [node], signal: 'fault' }),
    );
};

export const lazaret: Contender = async (lab) => reportTo((await lab.startLazaret()).url);

/** With this config Lazaret is idle again after each cordon, so one sample's drain does not delay the next sample. */
export const QUARANTINE_ONLY = { drain: { enabled: false }, remediation: { enabled: false } };

export function reportTo(url: string): Report {
  return (nodes) => inParallel(SENDERS, nodes, (node) => post(url, JSON.stringify(gpuFault(node))));
}

export async function post(url: string, body: string) {
  const response = await fetch(`${url}/v1/events`, { method: 'POST', body });
  const answer = await response.text();
  if (response.status !== 202) throw new Error(`events were refused with ${response.status}: ${answer}`);
}
