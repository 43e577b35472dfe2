import { setMaxListeners } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from '../../client/index.js';
import type { Node } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import { Random } from '../simulation/random.js';
import { onChartLayout, type Layout } from './chart-layout.js';
import { injections } from './injections.js';
import type { Evidence } from './judge/evidence.js';
import { judge } from './judge/index.js';
import { inject } from './mayhem.js';
import { eventually, pause } from './patience.js';
import { Senders } from './senders.js';
import { addFleet, configFor, termsFor } from './setting.js';
import { nodeNames, type Run } from './stage.js';
import { chatter, raiseFaults, rival, type Scene } from './traffic.js';
import { Witness } from './witness.js';

const SETTLE_MS = 300_000;

/** Steady traffic through the Helm chart's layout, while everything in it and around it fails. */
export function storm(run: Run) {
  const terms = termsFor(run.nodes);
  return onChartLayout(run, configFor(terms), async (layout) => {
    const { evidence, hits, crashes } = await gatherEvidence(layout, run, terms);
    await writeFile(join(layout.stage.rig.dir, 'evidence.json'), JSON.stringify(evidence));
    const { violations, tally } = judge(evidence);
    const problems = [...crashes, ...violations.map(({ rule, node = 'fleet', text }) => `${rule}: ${node}: ${text}`)];
    if (tally.repairs === 0) problems.push('no repair was made, so the run shows nothing');
    if (problems.length > 0) throw new Error(problems.join('\n'));
    return [
      `${hits.length} injected faults of ${new Set(hits).size} kinds`,
      `${evidence.acknowledged.length} acknowledged events, ${evidence.faults.length} faults on ${run.nodes} nodes`,
      `${tally.quarantines} quarantines, at most ${tally.mostQuarantined} at once (limit ${terms.maxQuarantined})`,
      `${tally.repairs} repairs, at most ${tally.mostRepairing} at once (limit ${terms.maxDisrupting})`,
      `${evidence.trips.length} breaker trips, ${evidence.changes.length} object versions judged`,
    ];
  });
}

async function gatherEvidence(layout: Layout, { seed, nodes, log, ...run }: Run, terms: Evidence['terms']) {
  const { stage, replicas } = layout;
  const seeds = new Random(seed);
  const fork = () => new Random(seeds.below(2 ** 31));
  const [calm, giveUp] = [new AbortController(), new AbortController()];
  setMaxListeners(0, calm.signal, giveUp.signal);
  const names = nodeNames(nodes);
  const lanes = Math.ceil(1.5 * terms.maxQuarantined);

  const witness = await Witness.start(stage.rig.kube);
  try {
    await addFleet(stage, names, fork());
    const senders = new Senders(() => replicas.urls(), giveUp.signal);
    const scene: Scene = { stage, witness, senders, names, calm: calm.signal, giveUp: giveUp.signal };
    const traffic = Promise.all([raiseFaults(scene, lanes, fork()), chatter(scene, fork())]);
    const bystanders = Promise.all([resetTrips(scene), rival(scene, lanes, fork())]);
    await eventually('the first quarantine', () => names.some((name) => witness.isQuarantined(name)));

    const hits = await inject(injections(layout), {
      count: run.injections,
      random: fork(),
      progress: () => senders.faults.length,
      log,
    });
    log('letting the fleet settle');
    calm.abort();
    setTimeout(() => giveUp.abort(), SETTLE_MS).unref();
    await traffic;
    const settled = async () =>
      !names.some((name) => witness.isQuarantined(name)) && !(await stage.openWorkflows()).length;
    await eventually('the fleet to settle', settled, giveUp.signal).catch(() => log('it did not settle'));
    const openWorkflows = giveUp.signal.aborted ? await stage.openWorkflows() : [];
    giveUp.abort();
    const [trips] = await bystanders;

    const last = await stage.rig.kube.list<Node>(nodePath());
    await eventually('the witness to catch up', () => last.every((node) => witness.hasSeen(node)));
    const stored = await stage.rig.db.collection('events').distinct('events.id');
    const notedRestore = (await stage.rig.db.collection('fleet').countDocuments({ restore: { $exists: true } })) > 0;
    const { faults, acknowledged } = senders;
    const evidence = { terms, changes: witness.changes, faults, acknowledged: [...acknowledged.keys()], stored };
    return { evidence: { ...evidence, trips, openWorkflows, notedRestore }, hits, crashes: replicas.crashes };
  } finally {
    calm.abort();
    giveUp.abort();
    await witness.stop();
  }
}

/** The operator, who resets the breaker a few seconds after each trip. Returns when each was first seen. */
async function resetTrips({ stage: { rig, servers }, giveUp }: Scene) {
  const mongodb = { uri: servers.mongoUri, database: rig.db.databaseName };
  const lazaret = await connect({ mongodb, by: 'chaos', temporal: { client: rig.temporal } });
  const trips = new Map<string, number>();
  async function look() {
    const { trip } = await lazaret.breaker.status();
    if (!trip) return;
    if (!trips.has(trip.at)) trips.set(trip.at, Date.now());
    await lazaret.breaker.reset('the faults are real');
  }
  for (; !giveUp.aborted; await pause(4000, giveUp)) await look().catch(() => undefined);
  await lazaret.close();
  return [...trips.values()];
}
