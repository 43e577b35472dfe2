import { nodePath } from '../../platform/kube/paths.js';
import { bareWorkflows, directPatches, lazaret, type Contender } from '../contenders.js';
import { watchCordons, watchRepairRequests } from '../lab/arrivals.js';
import type { Workload } from '../lab/figures.js';
import { addFleet } from '../lab/fleet.js';
import { inLab, inParallel } from '../lab/lab.js';
import { countCpu, labelled, untilQuiet } from '../lab/usage.js';
import { WARM_UP } from './idle.js';

export const burst: Workload = {
  title: 'A burst of 1,000 faults on nodes with no pods',
  targets: { 'last cordon over bare workflows': { atMost: 1.25 }, 'last request over bare workflows': { atMost: 2.5 } },
  async run(scale) {
    const count = Math.ceil(1000 * scale);
    const direct = await timeBurst(directPatches, count);
    const bare = await timeBurst(bareWorkflows, count);
    const ours = await timeBurst(lazaret, count);
    return {
      'direct patches, s': direct.cordon,
      'bare workflows, s': bare.cordon,
      'Lazaret, last cordon, s': ours.cordon,
      'Lazaret, last repair request, s': ours.request,
      'last cordon over bare workflows': ours.cordon / bare.cordon,
      'last request over bare workflows': ours.request / bare.cordon,
      ...labelled('CPU per bare workflow', bare.cpuToCordon),
      ...labelled('CPU per node to its cordon', ours.cpuToCordon),
      ...labelled('CPU per node to its request', ours.cpuToRequest),
    };
  },
};

function timeBurst(contender: Contender, count: number) {
  return inLab(async (lab) => {
    const [warmUp, nodes] = [await addFleet(lab, 'warm', WARM_UP), await addFleet(lab, 'node', count)];
    const [cordoned, requested] = [await watchCordons(lab), await watchRepairRequests(lab)];
    const finished = contender === lazaret ? requested : cordoned;
    const report = await contender(lab);
    await Promise.all([report(warmUp), finished(warmUp)]);
    // Their repairs would run on beside the burst. Spares keep the fleet large enough for the breaker's window.
    await addFleet(lab, 'spare', WARM_UP);
    await inParallel(16, warmUp, (node) => lab.kube.remove(nodePath(node)));
    await untilQuiet();

    const [start, cpu] = [performance.now(), countCpu()];
    const [lastCordon] = await Promise.all([cordoned(nodes), report(nodes)]);
    const cpuToCordon = cpu(count);
    const request = ((await finished(nodes)) - start) / 1000;
    return { cordon: (lastCordon - start) / 1000, request, cpuToCordon, cpuToRequest: cpu(count) };
  });
}
