import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import { digest, messageOf } from '../../core/text.js';
import type { ProbeSettings } from '../../core/validation.js';
import type { Kube } from '../../platform/kube/api.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import type { Run } from '../check.js';
import { unknown, unobserved, warn, worstOf, type Finding } from '../finding.js';
import { DAEMON_SETS, NETWORK_POLICIES, PODS, type FullPod } from '../objects.js';
import { PROBE_LABEL, type Metadata } from './pods.js';

export const EXPIRES_ANNOTATION = 'lazaret.dev/expires';

const NAME_PREFIX = 'lazaret-probe-';
/** In the order of their removal: the DaemonSet would bring its pods back. */
const KINDS = [DAEMON_SETS, PODS, NETWORK_POLICIES];
const SHORTEST_LIFE_MS = 10 * 60_000;
const CLEAN_UP_MS = 30_000;
const POLL_MS = { first: 50, slowest: 3000 };

/** A create that the API server turned down, or did not answer. */
class Refusal extends Error {}

/** Runs `work` with a probe of its own, and removes what that made, however it ends. */
export async function withProbe(run: Run, work: (probe: Probe) => Promise<Finding[]>): Promise<Finding[]> {
  const probe = new Probe(run);
  const unswept = await probe.sweep();
  const findings = await work(probe).catch((error: unknown) => [probe.explain(error)]);
  // A warning counts as a pass, and must not make one of a test that did not apply.
  const result = worstOf(findings) === 'not-applicable' ? 'not-applicable' : 'pass';
  return [...findings, ...unswept.map((warning): Finding => ({ ...warning, result })), ...(await probe.cleanUp())];
}

/** The objects of one live test. They share a label, and carry the time after which any run may remove them. */
export class Probe {
  readonly id: string;
  readonly labels: StringMap;
  readonly settings: ProbeSettings;
  readonly namespace: string;
  readonly kube: Kube;
  readonly signal: AbortSignal;
  /** The start of `id`, which earlier tries at the same task share. */
  private readonly lineage: string;
  private readonly expiresAt: number;
  private readonly made = new Set<Collection>();
  private serial = 0;

  constructor({ kube, settings, namespace, signal, task = randomUUID() }: Run) {
    this.lineage = digest(task, 8);
    this.id = this.lineage + digest(randomUUID(), 4);
    this.labels = { [PROBE_LABEL]: this.id };
    this.kube = kube;
    this.signal = signal;
    this.settings = settings.probe;
    this.namespace = settings.probe.namespace ?? namespace;
    this.expiresAt = Date.now() + Math.max(SHORTEST_LIFE_MS, 5 * settings.probe.timeout);
  }

  metadata(suffix: string): Metadata {
    const annotations = { [EXPIRES_ANNOTATION]: new Date(this.expiresAt).toISOString() };
    return { name: `${NAME_PREFIX}${this.id}-${suffix}`, labels: this.labels, annotations };
  }

  nextNumber(): number {
    return ++this.serial;
  }

  /** An interrupt does not cut the call short, or the object could appear after the clean-up. */
  async create(kind: Collection, body: object, query?: Record<string, string>): Promise<void> {
    this.signal.throwIfAborted();
    const wasFirst = !this.made.has(kind);
    if (!query?.dryRun) this.made.add(kind);
    await this.kube.create(this.path(kind), body, { query }).catch((error: unknown) => {
      // A create that got no clear refusal may have landed.
      if (wasFirst && error instanceof KubeError && error.lasting) this.made.delete(kind);
      throw new Refusal(error instanceof KubeError ? error.detail : messageOf(error));
    });
  }

  async remove(kind: Collection, name: string): Promise<void> {
    const query = { fieldSelector: `metadata.name=${name}` };
    await this.kube.remove(this.path(kind), {}, { query, signal: this.signal });
  }

  list<T>(kind: Collection, query: Record<string, string>): Promise<T[]> {
    const { signal } = this;
    return persist(() => this.kube.list<T>(this.path(kind), { query, signal }), this.settings.timeout, signal);
  }

  pods(): Promise<FullPod[]> {
    return this.list<FullPod>(PODS, { labelSelector: `${PROBE_LABEL}=${this.id}` });
  }

  /**
   * Looks at the pods until `stepsLeft` is zero, or has not fallen for `patience` milliseconds.
   * So a large cluster gets the time it needs, and a pod that is stuck at the end has been stuck that long.
   */
  async awaitPods(stepsLeft: (pods: FullPod[]) => number, patience: number): Promise<FullPod[]> {
    let best = { left: Infinity, at: 0 };
    for (let pause = POLL_MS.first; ; pause = Math.min(pause * 1.3, POLL_MS.slowest)) {
      if (Date.now() > this.expiresAt) throw new Refusal('it took too long');
      const askedAt = Date.now();
      const pods = await this.pods();
      const left = stepsLeft(pods);
      if (left < best.left) best = { left, at: Date.now() };
      if (left === 0 || askedAt - best.at >= patience) return pods;
      await sleep(pause, undefined, { signal: this.signal });
    }
  }

  explain(error: unknown): Finding {
    if (!(error instanceof Refusal)) return unobserved(error);
    const remedy = `let the validator run its pods in ${this.namespace}, or change validation.probe`;
    return unknown(`the probe could not run: ${error.message}`, remedy);
  }

  /** Removes what killed runs left. A DaemonSet's pods can have no deadline of their own. */
  async sweep(): Promise<Finding[]> {
    const options = { query: { labelSelector: PROBE_LABEL }, signal: this.signal };
    const findings: Finding[] = [];
    for (const kind of KINDS) {
      try {
        const found = await this.kube.list<KubeObject>(this.path(kind), options);
        const stale = found.filter((object) => this.isStale(object));
        const ids = new Set(stale.map(({ metadata }) => metadata.labels?.[PROBE_LABEL] ?? ''));
        for (const id of ids) await this.removeAll(kind, id, this.signal);
      } catch (error) {
        const remedy = `kubectl -n ${this.namespace} get ${kind.plural} -l ${PROBE_LABEL} shows what is there`;
        findings.push(warn(`the ${kind.plural} of killed probes cannot be swept: ${messageOf(error)}`, remedy));
      }
    }
    return findings;
  }

  /** Has a deadline of its own, since it runs after an interrupt too. */
  async cleanUp(): Promise<Finding[]> {
    if (this.made.has(DAEMON_SETS)) this.made.add(PODS);
    const deadline = AbortSignal.timeout(CLEAN_UP_MS);
    const findings: Finding[] = [];
    for (const kind of KINDS.filter((candidate) => this.made.has(candidate))) {
      await persist(() => this.removeAll(kind, this.id, deadline), CLEAN_UP_MS, deadline).catch((error) => {
        const remedy = `kubectl -n ${this.namespace} delete ${kind.plural} -l ${PROBE_LABEL}=${this.id}`;
        findings.push(warn(`the probe's ${kind.plural} are left for a later run: ${messageOf(error)}`, remedy));
      });
    }
    return findings;
  }

  private isStale({ metadata: { name, annotations } }: KubeObject): boolean {
    const expired = Date.parse(annotations?.[EXPIRES_ANNOTATION] ?? '') < Date.now();
    return name.startsWith(NAME_PREFIX + (expired ? '' : this.lineage));
  }

  private removeAll(kind: Collection, id: string, signal: AbortSignal): Promise<boolean> {
    const query = { labelSelector: `${PROBE_LABEL}=${id}` };
    return this.kube.remove(this.path(kind), { propagationPolicy: 'Background' }, { query, signal });
  }

  private path(kind: Collection): string {
    return pathOf({ ...kind, namespace: this.namespace });
  }
}

/** Tries again after passing errors. A 401 or 403 ends it at once. */
async function persist<T>(call: () => Promise<T>, patience: number, signal: AbortSignal): Promise<T> {
  const giveUpAt = Date.now() + patience;
  for (let pause = POLL_MS.first; ; pause = Math.min(pause * 2, POLL_MS.slowest)) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof KubeError) || error.lasting || error.code === 401 || Date.now() > giveUpAt) throw error;
      await sleep(pause, undefined, { signal });
    }
  }
}
