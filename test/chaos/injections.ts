import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServerName } from '../../tools/sandbox/servers/index.js';
import type { ProxyRule } from '../support/api-proxy.js';
import type { Layout } from './chart-layout.js';

export interface Injection {
  name: string;
  /** Two injections with the same target never overlap. */
  target: string;
  /** Whether MongoDB gets a new primary. These come early, so that a short storm has them too. */
  isFailover?: true;
  /** Falsy if it met nothing to harm, and so does not count. `size` is from 0 to 1. */
  run: (size: number) => Promise<unknown>;
}

const WORKFLOW_TASK_COMPLETED = 7;
const WORKFLOWS_AT_ONCE = 5;

/** Every kind of fault that a storm injects. */
export function injections({ stage, replicas, mongodb }: Layout): Injection[] {
  const { rig, links, servers } = stage;
  const api = links['the API server'];
  const { workflow, workflowService, options } = rig.temporal;

  const endServe = (name: string, end: (which: number) => Promise<void>): Injection => ({
    name,
    target: 'serve',
    run: (size) => end(Math.round(size)).then(() => replicas.untilReady()),
  });
  const failOver = (name: string, act: (size: number) => Promise<unknown>): Injection => ({
    name,
    target: 'mongod',
    isFailover: true,
    run: (size) => act(size).then(() => true),
  });
  const killServer = (target: ServerName): Injection => ({
    name: `kill ${target}`,
    target,
    async run(size) {
      await servers.kill(target);
      await sleep(size * 5000);
      await servers.restart(target);
      return true;
    },
  });
  const withRule = async (rule: ProxyRule, milliseconds: number) => {
    const active = rig.proxy.addRule(rule);
    await sleep(milliseconds);
    active.remove();
    return active.hits;
  };
  const writes = { path: /./, when: ({ method }) => method !== 'GET' };

  const terminate = (workflowId: string) => workflow.getHandle(workflowId).terminate('chaos');
  async function reset(workflowId: string, size: number) {
    const events = (await workflow.getHandle(workflowId).fetchHistory()).events ?? [];
    const points = events.filter(({ eventType }) => eventType === WORKFLOW_TASK_COMPLETED);
    const workflowTaskFinishEventId = points[Math.floor(size * points.length)]?.eventId;
    const request = { namespace: options.namespace, workflowExecution: { workflowId }, requestId: randomUUID() };
    await workflowService.resetWorkflowExecution({ ...request, workflowTaskFinishEventId, reason: 'chaos' });
  }
  const someNodes = async () => (await stage.openWorkflows()).slice(-WORKFLOWS_AT_ONCE);
  const maintenances = () => stage.openWorkflows('maintenance');
  const meddle = (name: string, ids: () => Promise<string[]>, act: typeof reset | typeof terminate): Injection => ({
    name,
    target: 'temporal',
    async run(size) {
      const results = await Promise.allSettled((await ids().catch(() => [])).map((id) => act(id, size)));
      return results.some(({ status }) => status === 'fulfilled');
    },
  });

  return [
    ...(['ingest', 'worker'] as const).flatMap((role) => [
      endServe(`kill one ${role} process`, (which) => replicas.kill('SIGKILL', role, which)),
      endServe(`kill both ${role} processes`, () => replicas.kill('SIGKILL', role)),
      endServe(`stop one ${role} process`, (which) => replicas.kill('SIGTERM', role, which)),
    ]),
    ...(['temporal', 'kube-apiserver'] as const).map(killServer),
    failOver("have MongoDB's primary step down", () => mongodb.stepDown()),
    failOver("kill MongoDB's primary", () => mongodb.killPrimary()),
    failOver("freeze MongoDB's primary", (size) => mongodb.freezePrimary(size * 5000)),
    failOver('kill all members of MongoDB', () => mongodb.restartAll()),
    ...Object.entries(links).flatMap(([target, link]): Injection[] => [
      { name: `drop replies of ${target}`, target, run: (size) => link.spoilReplies('drop', 500 + size * 2000) },
      {
        name: `delay replies of ${target}`,
        target,
        run: (size) => link.spoilReplies({ delayMs: size * 12_000 }, 1500),
      },
    ]),
    // These let reads through, so that more work gets as far as its write.
    {
      name: 'drop replies to Kubernetes writes',
      target: 'writes',
      run: () => withRule({ ...writes, dropReply: true }, 4000),
    },
    {
      name: 'delay Kubernetes writes',
      target: 'writes',
      run: (size) => withRule({ ...writes, before: () => sleep(1000 + size * 4000) }, 4000),
    },
    { name: 'stall watches', target: 'watches', run: async () => api.stallWatches() },
    {
      name: 'expire watches',
      target: 'watches',
      run() {
        api.cutWatches();
        return withRule(
          { path: /./, when: ({ query }) => query.has('watch'), status: 410, body: { reason: 'Expired' } },
          3000,
        );
      },
    },
    meddle('terminate node workflows', someNodes, terminate),
    meddle('reset node workflows', someNodes, reset),
    meddle('terminate maintenance workflows', maintenances, terminate),
    meddle('reset maintenance workflows', maintenances, reset),
    meddle('terminate the breaker workflow', async () => ['breaker'], terminate),
    meddle('reset the breaker workflow', async () => ['breaker'], reset),
  ];
}
