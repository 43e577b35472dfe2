import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { gpuFault, healthyFor } from '../../../tools/sandbox/cluster/index.js';
import type { Serve } from '../../support/lazaret.js';
import { ledgerIn } from '../../support/repairs.js';
import { eventually } from '../patience.js';
import { onStage, type Run, type Stage } from '../stage.js';
import { untilBackInService, WIDE_LIMITS } from './burst.js';

/** The pass is interrupted before and after each of its calls to Kubernetes, which lie between its other steps. */
const POINTS = [
  ['GET', 'before'],
  ['PATCH', 'before'],
  ['PATCH', 'after'],
] as const;
type Point = (typeof POINTS)[number];

/** Time for a thawed worker to send whatever it still holds. */
const THAW_MS = 3000;

export function pass(run: Run) {
  return onStage(run, WIDE_LIMITS, async (stage) => {
    await stage.startServe({ role: 'ingest' });
    let worker = await stage.startServe({ role: 'worker' });
    for (const point of POINTS) {
      await race(stage, point);
      worker = await crash(stage, point, worker);
      worker = await stall(stage, point, worker);
      run.log(`${point[1]} the ${point[0]}`);
    }
    return [`a race, a crash and a stall at each of ${POINTS.length} points: one episode each, and no late cordon`];
  });
}

/** Sends a new node's fault, and has the mishap meet the first such call for that node. */
async function interrupt({ rig }: Stage, name: string, [method, when]: Point, mishap: (node: string) => unknown) {
  const node = `${name}-${when}-${method.toLowerCase()}`;
  await rig.addNode(node);
  const path = new RegExp(`/nodes/${node}$`);
  await new Promise((resolve) => {
    rig.proxy.addRule({ method, path, times: 1, [when]: async () => resolve(await mishap(node)) });
    void rig.send(gpuFault(node));
  });
  return node;
}

async function race(stage: Stage, point: Point) {
  const isTakenOver = async (node: string) => (await ledgerIn(stage.rig, node))?.episode?.quarantinedAt;
  const node = await interrupt(stage, 'race', point, (name) => eventually('its workflow', () => isTakenOver(name)));
  await untilBackInService(stage, [node]);
}

async function crash(stage: Stage, point: Point, worker: Serve) {
  const node = await interrupt(stage, 'crash', point, () => worker.kill());
  const successor = await stage.startServe({ role: 'worker' });
  await untilBackInService(stage, [node]);
  return successor;
}

async function stall(stage: Stage, point: Point, worker: Serve) {
  const { rig } = stage;
  const node = await interrupt(stage, 'stall', point, () => worker.signal('SIGSTOP'));
  await rig.send(healthyFor(gpuFault(node)));
  const successor = await stage.startServe({ role: 'worker' });
  await eventually(`${node} to be let go`, async () => (await rig.status(node)).phase === 'healthy');

  const { spec } = await rig.node(node);
  const patches = () =>
    rig.proxy.calls.filter(({ path, body }) => path.endsWith(node) && 'spec' in Object(body)).length;
  const before = patches();
  worker.signal('SIGCONT');
  await sleep(THAW_MS);
  await worker.kill('SIGTERM');
  assert.deepEqual([spec.unschedulable, patches(), rig.repairs(node)], [undefined, before, []]);
  assert.equal((await ledgerIn(rig, node))?.episode, undefined);
  return successor;
}
