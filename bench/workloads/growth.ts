import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { watchCordons } from '../lab/arrivals.js';
import type { Workload } from '../lab/figures.js';
import { addFleet } from '../lab/fleet.js';
import { inLab, inParallel } from '../lab/lab.js';
import { openDatabase } from '../lab/progress.js';
import { post } from '../lab/senders.js';
import { countCpu, untilQuiet } from '../lab/usage.js';
import { batches } from './ingest.js';

const PROBES = 30;
const STAGES = ['ten times the past events', 'and ten times the nodes', 'and ten times the open episodes'] as const;

export const growth: Workload = {
  title: 'Processor time per event, from 20,000 past events, 1,000 nodes and 100 open episodes',
  targets: Object.fromEntries(STAGES.map((stage) => [stage, { atMost: 1.5 }])),
  run: (scale) =>
    inLab(async (lab) => {
      const probes = await addFleet(lab, 'probe', 6 * PROBES);
      const spare = await addFleet(lab, 'node', 640 * scale);
      const cordoned = await watchCordons(lab);
      const { untilFolded, untilEnded } = await openDatabase(lab);
      const { url } = await lab.startLazaret();
      const send = (events: object) => post(url, JSON.stringify(events));
      // With no repair to ask for, an episode stays open until its clear.
      const faultOn = (node: string) => gpuFault(node, { recommendedAction: 'NONE' });

      const addPast = (events: number) => inParallel(4, batches((events * scale) / 100), send).then(untilFolded);
      const open = async (count: number) => {
        const nodes = spare.splice(0, count * scale);
        await Promise.all([send(nodes.map(faultOn)), cordoned(nodes)]);
      };
      const costPerEvent = async () => {
        await untilQuiet();
        const [nodes, cpu] = [probes.splice(0, PROBES), countCpu()];
        for (const node of nodes) await Promise.all([send(faultOn(node)), cordoned([node])]);
        for (const node of nodes) await Promise.all([send(healthyFor(faultOn(node))), untilEnded([node])]);
        return cpu(2 * PROBES).all;
      };

      await Promise.all([addPast(20_000), open(100)]);
      // The first two rounds only warm up the compiler.
      await costPerEvent().then(costPerEvent);
      const base = await costPerEvent();
      const withPast = await addPast(180_000).then(costPerEvent);
      spare.push(...(await addFleet(lab, 'more', 9000 * scale)));
      const withNodes = await costPerEvent();
      const withOpen = await open(900).then(costPerEvent);
      return {
        'at the start, all programs, ms': base,
        [STAGES[0]]: withPast / base,
        [STAGES[1]]: withNodes / base,
        [STAGES[2]]: withOpen / base,
      };
    }),
};
