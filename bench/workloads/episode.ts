import { Client, Connection } from '@temporalio/client';
import { startCluster } from '../../tools/sandbox/cluster/index.js';
import { median, type Workload } from '../lab/figures.js';
import { addFleet, addPods } from '../lab/fleet.js';
import { inLab, inParallel } from '../lab/lab.js';
import { openDatabase } from '../lab/progress.js';
import { post, reportTo } from '../lab/senders.js';
import { countCpu, labelled, untilQuiet } from '../lab/usage.js';

export const episode: Workload = {
  title: 'The cost of one episode: quarantine, a drain of 5 pods, a reboot and release; four nodes at a time',
  targets: {},
  run: (scale) =>
    inLab(async (lab) => {
      const { url } = await lab.startLazaret();
      const sendEvents = (events: object[]) => post(url, JSON.stringify(events));
      lab.atEnd((await startCluster({ kube: lab.kube, sendEvents })).stop);
      const [warmUp, nodes] = [await addFleet(lab, 'warm', 20), await addFleet(lab, 'node', 60 * scale)];
      await addPods(lab, [...warmUp, ...nodes], 5);
      const { db, untilEnded } = await openDatabase(lab);
      const repair = (some: string[]) =>
        inParallel(4, some, (node) => Promise.all([reportTo(url)([node]), untilEnded([node])])).then(untilQuiet);
      await repair(warmUp);

      const [cpu, before] = [countCpu(), await db.stats()];
      await repair(nodes);
      const used = cpu(nodes.length);
      const connection = await Connection.connect({ address: lab.servers.temporalAddress });
      lab.atEnd(() => connection.close());
      const runs = [];
      for await (const run of new Client({ connection }).workflow.list({ query: 'WorkflowType = "nodeWorkflow"' })) {
        runs.push(run);
      }
      return {
        ...labelled('CPU', used),
        'Temporal history, events': median(runs.map((run) => run.historyLength)),
        'Temporal history, KB': median(runs.map((run) => run.historySize ?? NaN)) / 1000,
        'MongoDB documents, KB': ((await db.stats()).dataSize - before.dataSize) / nodes.length / 1000,
      };
    }),
};
