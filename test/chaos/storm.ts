import { setMaxListeners } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Node } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import { Random } from '../simulation/random.js';
import { onChartLayout, type Layout } from './chart-layout.js';
import { injections } from './injections.js';
import type { Evidence } from './judge/evidence.js';
import { judge } from './judge/index.js';
import { inject } from './mayhem.js';
import { operate } from './operator.js';
import { eventually } from './patience.js';
import { Planner } from './planner.js';
import { Roster } from './roster.js';
import type { Scene } from './scene.js';
import { Scheduler } from './scheduler.js';
import { Senders } from './senders.js';
import { addFleet, configFor, termsFor } from './setting.js';
import { nodeNames, type Run } from './stage.js';
import { chatter, raiseFaults, raiseIncidents, rival } from './traffic.js';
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
    const exercised = Object.entries({
      "repairs of a pattern's fault": tally.patterns,
      'incidents whose cause was repaired': tally.incidents,
      'planned reboots': tally.plannedReboots,
    });
    for (const [what, count] of exercised) {
      if (count === 0) problems.push(`there were no ${what} during the injections, so the run shows nothing of them`);
    }
    if (problems.length > 0) throw new Error(problems.join('\n'));
    const cancelled = evidence.maintenances.filter(({ cancelledAt }) => cancelledAt);
    return [
      `${hits.length} injected faults of ${new Set(hits).size} kinds`,
      `${evidence.acknowledged.length} acknowledged events, ${evidence.faults.length} faults on ${run.nodes} nodes`,
      `${tally.quarantines} quarantines, at most ${tally.mostQuarantined} at once (limit ${terms.maxQuarantined})`,
      `${tally.repairs} repairs, at most ${tally.mostRepairing} at once (limit ${terms.maxDisrupting})`,
      `during the injections: ${exercised.map(([what, count]) => `${count} ${what}`).join(', ')}`,
      `${evidence.maintenances.length} maintenances ended, ${cancelled.length} of them cancelled`,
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
    const [roster, scheduler] = [new Roster(names, fork()), new Scheduler(stage.rig.kube, witness, giveUp.signal)];
    const scene: Scene = {
      stage,
      witness,
      senders,
      roster,
      scheduler,
      names,
      calm: calm.signal,
      giveUp: giveUp.signal,
    };
    const planner = new Planner(scene, replicas);
    const sources = [
      raiseIncidents(scene, lanes, fork()),
      raiseFaults(scene, lanes),
      chatter(scene, fork()),
      planner.keepMaintaining(fork()),
      planner.keepMaintaining(fork()),
    ];
    const crashes: string[] = [];
    // After the calm a source ends by giving up a wait, and the judge says what never happened.
    const noteCrash = (error: unknown) => calm.signal.aborted || crashes.push(`a source of traffic ended: ${error}`);
    const traffic = Promise.all(sources.map((source) => source.catch(noteCrash)));
    const others = Promise.all([operate(scene), rival(scene, lanes, fork())]);
    await eventually('the first quarantine', () => names.some((name) => witness.isQuarantined(name)));

    const hits = await inject(injections(layout), {
      count: run.injections,
      random: fork(),
      progress: () => senders.faults.length + witness.plannedReboots(),
      log,
    });
    log('letting the fleet settle');
    const calmAt = Date.now();
    calm.abort();
    setTimeout(() => giveUp.abort(), SETTLE_MS).unref();
    await traffic;
    const running = async () => [...(await stage.openWorkflows()), ...(await stage.openWorkflows('maintenance'))];
    const settled = async () => !names.some((name) => witness.isOut(name)) && !(await running()).length;
    await eventually('the fleet to settle', settled, giveUp.signal).catch(() => log('it did not settle'));
    const openWorkflows = giveUp.signal.aborted ? await running() : [];
    giveUp.abort();
    const [trips] = await others;

    const last = await stage.rig.kube.list<Node>(nodePath());
    await eventually('the witness to catch up', () => last.every((node) => witness.hasSeen(node)));
    const stored = await stage.rig.db.collection('events').distinct('events.id');
    const notedRestore = (await stage.rig.db.collection('fleet').countDocuments({ restore: { $exists: true } })) > 0;
    const { faults, acknowledged } = senders;
    const evidence = { terms, changes: witness.changes, faults, acknowledged: [...acknowledged.keys()], stored };
    const { maintenances } = planner;
    return {
      evidence: { ...evidence, maintenances, calmAt, trips, openWorkflows, notedRestore },
      hits,
      crashes: [...crashes, ...replicas.crashes],
    };
  } finally {
    calm.abort();
    giveUp.abort();
    await witness.stop();
  }
}
