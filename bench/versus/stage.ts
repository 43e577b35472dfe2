import { nodePath } from '../../platform/kube/paths.js';
import type { Contender } from '../contenders/contender.js';
import { watchCordons, watchRepairRequests } from '../lab/arrivals.js';
import { addFleet } from '../lab/fleet.js';
import { inParallel, type Lab } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';

const FLEET = 2500;
const SMALLEST_FLEET = 60;
const WARM_UP = 100;

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** A contender that is warmed up, in a fleet of small Nodes that several rows can use in turn. */
export async function setStage(lab: Lab, contender: Contender, scale: number) {
  const healthy = await addFleet(lab, 'node', Math.max(FLEET * scale, SMALLEST_FLEET));
  const cordoned = await watchCordons(lab);
  const finished = contender.repairs ? await watchRepairRequests(lab) : cordoned;
  const controls = await contender.start(lab);
  const used: string[] = [];
  let round = 0;

  function take(count: number) {
    const nodes = healthy.splice(0, Math.ceil(count));
    used.push(...nodes);
    return nodes;
  }

  /** Replaces the Nodes that have had a fault, or their repairs would run on beside the next row. */
  async function reset() {
    healthy.push(...(await addFleet(lab, `spare${++round}`, used.length)));
    await inParallel(16, used.splice(0), (node) => lab.kube.remove(nodePath(node)));
    await untilQuiet();
  }

  const samples = (count: number) => Math.ceil(count * Math.min(scale, 1));
  // A few at a time, so that the code for a lone fault gets compiled too.
  await inParallel(4, take(samples(WARM_UP)), (node) => Promise.all([controls.report([node]), finished([node])]));
  return { ...controls, lab, contender, scale, healthy, cordoned, finished, take, samples, reset };
}
