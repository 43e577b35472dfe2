import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type Nodes } from '../../client/index.js';
import { isReady, type KubeObject, type Node, type Pod } from '../../core/kubernetes.js';
import type { Outcome } from '../../core/phases.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath, podPath } from '../../platform/kube/paths.js';
import { Watch } from '../../platform/kube/watch.js';
import { BUSY_NODE, finishTraining, NAMESPACE } from './fleet.js';
import type { KernelLog } from './node-agent.js';
import type { Sandbox } from './start.js';

export interface Happening {
  /** Since the kernel logged the fault. */
  seconds: number;
  /** `lazaret` is an entry of the node's history, `cluster` is seen through a watch, and `kernel` is the node's log. */
  source: 'lazaret' | 'cluster' | 'kernel';
  text: string;
}

const XID = 'NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.';
const POLL_MS = 100;
/** History is written a moment after the fact, so lines are held back for this long to be told in order. */
const LAG_MS = 300;
const TRAINING_MS = 3000;
const TIMEOUT_MS = 120_000;

/** Breaks a GPU of the busy node, and tells what happens until the node is back in service. */
export async function showRepair(
  sandbox: Sandbox,
  log: KernelLog,
  tell: (line: Happening) => void,
  stop: AbortSignal,
): Promise<void> {
  const story = new Story(tell);
  const lazaret = await connect({ mongodb: { uri: sandbox.mongoUri }, by: 'sandbox' });
  const watches: { stop(): void }[] = [];
  try {
    watches.push(await narrate(sandbox.kube, nodePath(), describeNode, story));
    watches.push(await narrate(sandbox.kube, podPath(NAMESPACE), describePod, story));
    story.begin();
    log(XID);
    story.add(Date.now(), 'kernel', XID);
    const outcome = await follow(sandbox.kube, lazaret.nodes, story, stop);
    story.tellUntil(Infinity);
    if (outcome !== 'released') throw new Error(`the episode of ${BUSY_NODE} ended as ${outcome}`);
  } finally {
    for (const watch of watches) watch.stop();
    await lazaret.close();
  }
}

async function follow(kube: Kube, nodes: Nodes, story: Story, stop: AbortSignal): Promise<Outcome> {
  const deadline = Date.now() + TIMEOUT_MS;
  const told = new Set<string>();
  let trainingEndsAt = Infinity;
  while (Date.now() < deadline) {
    const history = await nodes.history(BUSY_NODE);
    for (const { at, kind, text, phase } of history) {
      if (told.has(`${at} ${text}`)) continue;
      told.add(`${at} ${text}`);
      story.add(at, 'lazaret', kind === 'fault' || kind === 'clear' ? `${kind}: ${text}` : text);
      if (phase === 'draining') trainingEndsAt = at + TRAINING_MS;
    }
    const outcome = history.find((entry) => entry.outcome)?.outcome;
    if (outcome) return outcome;
    if (Date.now() > trainingEndsAt) {
      trainingEndsAt = Infinity;
      const { phase, waitingFor } = await nodes.status(BUSY_NODE);
      story.add(Date.now(), 'lazaret', `still ${phase}: waiting for ${waitingFor}`);
      await finishTraining(kube);
    }
    story.tellUntil(Date.now() - LAG_MS);
    await sleep(POLL_MS, undefined, { signal: stop });
  }
  const { phase, waitingFor } = await nodes.status(BUSY_NODE);
  throw new Error(`${BUSY_NODE} is still ${phase} after ${TIMEOUT_MS / 1000} s, waiting for ${waitingFor}`);
}

class Story {
  private startedAt = Date.now();
  private untold: (Omit<Happening, 'seconds'> & { at: number })[] = [];

  constructor(private readonly tell: (line: Happening) => void) {}

  begin(): void {
    this.startedAt = Date.now();
    this.untold = [];
  }

  add(at: number, source: Happening['source'], text: string): void {
    this.untold.push({ at, source, text });
  }

  tellUntil(time: number): void {
    const due = this.untold.filter(({ at }) => at <= time).sort((a, b) => a.at - b.at);
    this.untold = this.untold.filter(({ at }) => at > time);
    for (const { at, source, text } of due) this.tell({ seconds: (at - this.startedAt) / 1000, source, text });
  }
}

/** Adds each change that `describe` has words for to the story. It resolves once the watch has started. */
function narrate<T extends KubeObject>(
  kube: Kube,
  path: string,
  describe: (before: T, after: T) => string | undefined,
  story: Story,
): Promise<Watch<T>> {
  return new Promise((resolve, reject) => {
    const watch: Watch<T> = new Watch<T>(kube, {
      path,
      onSync: () => resolve(watch),
      onError(error) {
        watch.stop();
        reject(error);
      },
      onChange(before, after) {
        const text = before && after && describe(before, after);
        if (text) story.add(Date.now(), 'cluster', text);
      },
    });
  });
}

function describeNode(before: Node, after: Node): string | undefined {
  const { name } = after.metadata;
  if (before.spec.unschedulable !== after.spec.unschedulable) {
    return `${name} is ${after.spec.unschedulable ? 'cordoned' : 'schedulable again'}`;
  }
  if (isReady(before) === isReady(after)) return undefined;
  return `${name} ${isReady(after) ? 'is back, with a new boot ID' : 'goes down'}`;
}

function describePod(before: Pod, { metadata, spec, status }: Pod): string | undefined {
  if (metadata.deletionTimestamp && !before.metadata.deletionTimestamp) return `pod ${metadata.name} is evicted`;
  if (status?.phase === before.status?.phase) return undefined;
  if (status?.phase === 'Running') return `pod ${metadata.name} starts on ${spec.nodeName}`;
  return status?.phase === 'Succeeded' ? `pod ${metadata.name} finishes its work` : undefined;
}
