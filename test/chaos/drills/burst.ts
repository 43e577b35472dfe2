import assert from 'node:assert/strict';
import { isMarked } from '../../../core/marks/record.js';
import { gpuFault } from '../../../tools/sandbox/cluster/index.js';
import { ledgerIn } from '../../support/repairs.js';
import { eventually } from '../patience.js';
import { inParallel, type Stage } from '../stage.js';

/** The breaker and a budget are on, with room for the whole fleet. */
export const WIDE_LIMITS = { breaker: { percentage: 100 }, budgets: [{ name: 'fleet', maxDisrupting: '100%' }] };

/** Sends each node's fault until one of the processes has acknowledged it. */
export function sendFaults(names: string[], urls: string[]) {
  let turn = 0;
  return inParallel(names, (node) => {
    const request = { method: 'POST', body: JSON.stringify(gpuFault(node)) };
    const isAccepted = async () => (await fetch(`${urls[turn++ % urls.length]}/v1/events`, request)).status === 202;
    return eventually(`the fault of ${node} to be accepted`, isAccepted);
  });
}

/** Waits until each node is back in service, which must have taken one episode and so many repairs. */
export async function untilBackInService({ rig }: Stage, names: string[], repairs = 1) {
  for (const node of names) {
    const ended = await eventually(`the end of ${node}`, async () => (await ledgerIn(rig, node))?.lastEpisode);
    const found = await rig.node(node);
    const isOut = isMarked(found) || !!found.spec.unschedulable;
    assert.deepEqual(
      { node, episode: ended.number, outcome: ended.outcome, repairs: rig.repairs(node).length, isOut },
      { node, episode: 1, outcome: 'released', repairs, isOut: false },
    );
  }
}
