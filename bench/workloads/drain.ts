import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startCluster } from '../../tools/sandbox/cluster/index.js';
import { lazaret } from '../contenders.js';
import { watchRepairRequests } from '../lab/arrivals.js';
import { median, type Workload } from '../lab/figures.js';
import { addFleet, addPods } from '../lab/fleet.js';
import { inLab, inParallel, type Lab } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';

type Drain = (nodes: string[]) => Promise<unknown>;

export const drain: Workload = {
  title: 'Drains of nodes with 5 pods',
  targets: { 'one node, over kubectl drain': { atMost: 1 }, '100 nodes, over 8 kubectl drains': { atMost: 1 } },
  async run(scale) {
    const theirs = await timeDrains(withKubectl, 100 * scale);
    const ours = await timeDrains(withLazaret, 100 * scale);
    return {
      'one node, kubectl drain, s': theirs.one,
      'one node, Lazaret, s': ours.one,
      'one node, over kubectl drain': ours.one / theirs.one,
      '100 nodes, 8 kubectl drains at a time, s': theirs.many,
      '100 nodes, Lazaret, s': ours.many,
      '100 nodes, over 8 kubectl drains': ours.many / theirs.many,
    };
  },
};

async function withKubectl({ servers, dir }: Lab): Promise<Drain> {
  const flags = ['--kubeconfig', servers.kubeconfig, '--cache-dir', join(dir, 'kubectl')];
  return (nodes) =>
    inParallel(8, nodes, (node) => promisify(execFile)(servers.programs.kubectl, ['drain', node, ...flags]));
}

/** From the event to the repair request, which is the first sign that Lazaret knows the node to be empty. */
async function withLazaret(lab: Lab): Promise<Drain> {
  const [report, requested] = [await lazaret(lab), await watchRepairRequests(lab)];
  return (nodes) => Promise.all([report(nodes), requested(nodes)]);
}

function timeDrains(contender: (lab: Lab) => Promise<Drain>, count: number) {
  return inLab(async (lab) => {
    lab.atEnd((await startCluster({ kube: lab.kube, sendEvents: async () => undefined })).stop);
    const options = { knobs: { repair: 'hang' } };
    const [singles, many] = [await addFleet(lab, 'one', 7, options), await addFleet(lab, 'many', count, options)];
    await addPods(lab, [...singles, ...many], 5);
    const empty = await contender(lab);
    const seconds = async (nodes: string[]) => {
      await untilQuiet();
      const start = performance.now();
      await empty(nodes);
      return (performance.now() - start) / 1000;
    };
    const times: number[] = [];
    for (const node of singles) times.push(await seconds([node]));
    return { one: median(times), many: await seconds(many) };
  });
}
