/** Plays scripts in step to pairs of nodes: one that NVSentinel looks after, and its twin on which Lazaret acts. */
import { WorkflowNotFoundError } from '@temporalio/client';
import PQueue from 'p-queue';
import { timeText } from '../../../core/duration.js';
import type { Node, Pod } from '../../../core/kubernetes.js';
import { isHeldByNvsentinel } from '../../../core/marks/nvsentinel.js';
import { isMarked } from '../../../core/marks/record.js';
import { canonical } from '../../../core/text.js';
import { OptOutLog } from '../../../nvsentinel/compare/opt-out-log.js';
import type { Difference } from '../../../nvsentinel/compare/difference.js';
import { readReport } from '../../../nvsentinel/compare/report.js';
import { nodePath, podPath } from '../../../platform/kube/paths.js';
import { gpuFault, risingStamp, type SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { uncordon } from '../../support/neighbours/setting.js';
import { idle } from '../../support/quarantine.js';
import { until } from '../../support/until.js';
import { uniqueName, type PodOptions } from '../../support/workloads.js';
import type { BesideNvsentinel } from '../nvsentinel/stage.js';
import type { Script, ScriptedEvent, Step } from './scripts.js';

export const OUR_POOL = { pool: 'lazaret' };
const HOUR_MS = 3_600_000;
const AT_ONCE = 8;

export interface Pair {
  script: Script;
  theirs: string;
  ours: string;
  pods: Pod[];
}

export type Shown = Omit<Difference, 'at'>;

export class Player {
  readonly pairs: Pair[] = [];
  private readonly since = new Date().toISOString();
  private earlyMs = 0;
  private stamps = 0;

  constructor(private readonly stage: BesideNvsentinel) {}

  async add(scripts: Script[]) {
    const { rig } = this.stage;
    const knobs = { 'after-repair': 'silent' };
    await inParallel(scripts, async (script) => {
      const pair: Pair = { script, theirs: `${script.name}-theirs`, ours: `${script.name}-ours`, pods: [] };
      await rig.addNode(pair.theirs, { knobs });
      await rig.addNode(pair.ours, { knobs, labels: OUR_POOL });
      for (const pod of script.pods ?? []) {
        pair.pods.push(await this.addPod(pair.theirs, pod), await this.addPod(pair.ours, pod));
      }
      this.pairs.push(pair);
    });
    this.earlyMs = Date.now();
    // Creation times are cut to the second, and a pod must be seen to be older than its drain.
    await until('the next second', () => Date.now() > this.earlyMs + 1000);
  }

  /** Returns once both systems have acted on the round. */
  async play(round: number) {
    const playing = this.pairs.filter(({ script }) => round < script.steps.length);
    await inParallel(playing, (pair) => this.take(pair, pair.script.steps[round]!));
    await this.settle(playing);
  }

  /** Their drainer looks again only after a long back-off, but at once when it starts. */
  async endPods() {
    const { rig, nvsentinel } = this.stage;
    const pods = this.pairs.flatMap((pair) => pair.pods).filter(({ metadata }) => metadata.namespace !== 'other');
    await inParallel(pods, ({ metadata }) =>
      rig.kube.remove(podPath(metadata.namespace, metadata.name), { gracePeriodSeconds: 0 }),
    );
    await nvsentinel.stop('node-drainer');
    await nvsentinel.start('node-drainer');
    // Behind a drain that has failed, the others hang.
    const hanging = await nvsentinel.events.distinct('healthevent.nodename', {
      'healtheventstatus.userpodsevictionstatus.status': 'Failed',
    });
    const unfinished = {
      'healthevent.nodename': { $in: this.pairs.map(({ theirs }) => theirs), $nin: hanging },
      'healthevent.recommendedaction': { $ne: 0 },
      'healtheventstatus.nodequarantined': /^(Already)?Quarantined/,
      'healtheventstatus.userpodsevictionstatus.status': { $nin: ['Failed', 'Cancelled'] },
      'healtheventstatus.faultremediated': null,
    };
    // An event whose repair must wait for another is looked at again after half a minute.
    await until('their drains and requests', async () => !(await nvsentinel.events.findOne(unfinished)));
    await this.settle(this.pairs);
  }

  async compare(...options: string[]): Promise<Shown[]> {
    const args = ['compare', ...options, '--since', this.since, '--limit', '100000', '-o', 'json'];
    const { code, stdout, stderr } = await this.stage.rig.cli(...args);
    if (!stdout) throw new Error(`lazaret compare exited with ${code}: ${stderr}`);
    return JSON.parse(stdout).differences;
  }

  /** The pairs whose real Nodes differ in another way than `compare` says that they do right now. */
  async misjudged(differences: Shown[]) {
    const nodes = new Map((await this.stage.rig.kube.list<Node>(nodePath())).map((one) => [one.metadata.name, one]));
    return this.pairs.flatMap((pair) => {
      const [theirs, ours] = [nodes.get(pair.theirs), nodes.get(pair.ours)];
      if (!theirs || !ours || theirs.metadata.deletionTimestamp || ours.metadata.deletionTimestamp) return [];
      const said = differences.filter(
        ({ node, stands, decision }) => node === pair.theirs && stands && decision !== 'drain',
      );
      const claim = said.map(({ decision, lazaret }) => (decision === 'marks' ? 'marks' : holderIn(lazaret))).join();
      const truth = differenceBetween(theirs, ours);
      const isFrozen = truth === 'marks' && claim === '' && Object.values(ours.metadata.labels ?? {}).includes('false');
      return claim === truth || isFrozen ? [] : [{ pair, claim, truth }];
    });
  }

  /** All that is needed to understand a failure. */
  async story({ script, theirs }: Pair) {
    const found = this.stage.nvsentinel.events.find(
      { 'healthevent.nodename': theirs },
      { sort: { createdAt: 1, _id: 1 } },
    );
    const statuses = (await found.toArray())
      .map(readReport)
      .map(({ event, keys, ...report }) => JSON.stringify(report));
    return [script.name, ...script.steps.map((step) => JSON.stringify(step)), ...statuses].join('\n');
  }

  /** One that is not Ready has been so for an hour. */
  private async addPod(node: string, options: PodOptions) {
    const { rig } = this.stage;
    const pod = await rig.addPod(node, options);
    if (options.knobs?.ready !== 'false') return pod;
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timeText(Date.now() - HOUR_MS) }];
    return rig.kube.patchByKey<Pod>(`${podPath(pod.metadata.namespace, pod.metadata.name)}/status`, {
      status: { conditions },
    });
  }

  private async take({ theirs, ours }: Pair, step: Step) {
    const { rig, nvsentinel } = this.stage;
    if (step === 'uncordon') return this.takeBack(theirs, ours);
    if ('send' in step) {
      const events = step.send.map((event) => this.stamped(event));
      await nvsentinel.send(...events.map((event) => ({ ...event, nodeName: theirs })));
      return rig.send(...events.map((event) => ({ ...event, nodeName: ours })));
    }
    for (const node of [theirs, ours]) await rig.patchNode(node, { metadata: { labels: step.labels } });
    const labels = canonical(Object.fromEntries(Object.entries(step.labels).filter(([, value]) => value)));
    const noted = async () => (await new OptOutLog(rig.db).changesOf([theirs])).get(theirs)?.at(-1)?.labels;
    await until(`the labels of ${theirs} to be noted`, async () => canonical(await noted()) === labels);
  }

  /** Only where a person would do the same under either system: they have cordoned it, and so has Lazaret if it holds it. */
  private async takeBack(theirs: string, ours: string) {
    const { rig } = this.stage;
    const [their, our] = [await rig.node(theirs), await rig.node(ours)];
    if (!their.spec.unschedulable || (isMarked(our) && !our.spec.unschedulable)) return;
    await Promise.all([uncordon(rig, theirs), uncordon(rig, ours)]);
    await until(`${theirs} to be let go`, async () => !isHeldByNvsentinel(await rig.node(theirs)));
    await rig.patchNode(theirs, { metadata: { labels: { 'example.com/memory': null } }, spec: { taints: null } });
    await until(`${ours} to be let go`, async () => !isMarked(await rig.node(ours)));
  }

  private stamped({ stamp, ...fields }: ScriptedEvent): SandboxEvent {
    const time = { early: this.earlyMs, ancient: this.earlyMs - HOUR_MS, ahead: Date.now() + HOUR_MS };
    const nanos = String(++this.stamps).padStart(6, '0');
    const generatedTimestamp = stamp ? new Date(time[stamp]).toISOString().replace('Z', `${nanos}Z`) : risingStamp();
    return gpuFault('', { ...fields, generatedTimestamp });
  }

  /** A node that has never had a fault has no workflow. */
  private untilDecided(node: string) {
    return idle(this.stage.rig, node, 'drain', 'followOrder', 'withdrawOrder').catch((error: unknown) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
  }

  /** Their modules take events in order, so they have seen all before one that has been through all three. */
  private async settle(pairs: Pair[]) {
    const { nvsentinel } = this.stage;
    const message = uniqueName('marker');
    await inParallel(pairs, ({ ours }) => this.untilDecided(ours));
    await nvsentinel.send(gpuFault('spare', { recommendedAction: 'CONTACT_SUPPORT', message }));
    const isThrough = { 'healthevent.message': message, 'healtheventstatus.faultremediated.value': { $exists: true } };
    await until('their modules to catch up', () => nvsentinel.events.findOne(isThrough));
  }
}

function holderIn(lazaretWould: string) {
  return ['quarantine', 'keep'].includes(lazaretWould) ? 'only ours' : 'only theirs';
}

function differenceBetween(theirs: Node, ours: Node) {
  const theyHold = isHeldByNvsentinel(theirs);
  if (theyHold !== isMarked(ours)) return theyHold ? 'only theirs' : 'only ours';
  return marksOn(theirs) === marksOn(ours) ? '' : 'marks';
}

function marksOn({ metadata, spec }: Node) {
  const keys = [...(spec.taints ?? []).map(({ key }) => `taint ${key}`), ...Object.keys(metadata.labels ?? {})];
  return [!!spec.unschedulable, ...keys.filter((key) => key.includes('example.com/')).sort()].join();
}

function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>) {
  return new PQueue({ concurrency: AT_ONCE }).addAll(items.map((item) => () => work(item)));
}
