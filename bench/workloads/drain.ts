import { startCluster } from '../../tools/sandbox/cluster/index.js';
import { drainWithKubectl } from '../contenders/direct.js';
import { lazaret } from '../contenders/lazaret.js';
import { watchRepairRequests } from '../lab/arrivals.js';
import type { Workload } from '../lab/figures.js';
import { addFleet, addPods } from '../lab/fleet.js';
import { inLab, type Lab } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';

type Drain = (nodes: string[]) => Promise<unknown>;

const WARM_UP = 7;

export const drain: Workload = {
  title: 'A drain of 100 nodes with 5 pods each',
  targets: { 'over 8 kubectl drains': { atMost: 1 } },
  async run(scale) {
    const theirs = await timeDrain(async (lab) => (nodes) => drainWithKubectl(lab, nodes), 100 * scale);
    const ours = await timeDrain(withLazaret, 100 * scale);
    return { '8 kubectl drains at a time, s': theirs, 'Lazaret, s': ours, 'over 8 kubectl drains': ours / theirs };
  },
};

/** From the event to the repair request, which is the first sign that Lazaret knows the node to be empty. */
async function withLazaret(lab: Lab): Promise<Drain> {
  const [{ report }, requested] = [await lazaret.start(lab), await watchRepairRequests(lab)];
  return (nodes) => Promise.all([report(nodes), requested(nodes)]);
}

function timeDrain(contender: (lab: Lab) => Promise<Drain>, count: number) {
  return inLab(async (lab) => {
    lab.atEnd((await startCluster({ kube: lab.kube, sendEvents: async () => undefined })).stop);
    const options = { knobs: { repair: 'hang' } };
    const [warmUp, nodes] = [
      await addFleet(lab, 'warm', WARM_UP, options),
      await addFleet(lab, 'node', count, options),
    ];
    await addPods(lab, [...warmUp, ...nodes], 5);
    const empty = await contender(lab);
    await empty(warmUp);
    await untilQuiet();
    const start = performance.now();
    await empty(nodes);
    return (performance.now() - start) / 1000;
  });
}
