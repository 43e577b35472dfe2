import { setTimeout as sleep } from 'node:timers/promises';
import { describeFault } from '../../core/faults/describe.js';
import type { KubeObject, Node } from '../../core/kubernetes.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import type { NodePatch } from '../../core/marks/patch.js';
import { isMarked } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { isInFlight } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { listSome, messageOf, plural } from '../../core/text.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { patchNode } from '../../platform/patch-node.js';
import { readSnapshot } from '../../platform/snapshot.js';
import { retryOnConflict } from '../../platform/store/documents.js';
import { foldPending } from '../../platform/store/fold-pending.js';
import type { Stored } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import { adopt, type Adoption } from './adopt.js';
import { readMarks } from './annotations.js';
import { handBack, type Handback } from './handback.js';
import { listRequests, repairsOf, type Requests } from './their-repairs.js';

export interface Report {
  node: string;
  result: Adoption['result'] | Handback['result'] | 'skipped';
  why: string;
}

export interface HandbackTerms {
  releaseFaulty: boolean;
  timeout: number;
  onWait(waiting: Report[]): void;
}

const POLL_MS = 500;
const GONE = { result: 'released', why: 'its marks went meanwhile' } as const;

/** Moves quarantined nodes from NVSentinel to Lazaret, and back. Either can be run again after an interruption. */
export class Handover {
  constructor(
    private readonly store: Store,
    private readonly kube: Kube,
    private readonly policy: Policy,
    private readonly by: string,
  ) {}

  /** Those of their modules that run, and would act on an adopted node beside us. */
  async rivals(): Promise<string[]> {
    const { drain, remediation } = this.policy;
    const modules = ['fault-quarantine', drain.enabled && 'node-drainer', remediation.enabled && 'fault-remediation'];
    const query = { labelSelector: `app.kubernetes.io/name in (${modules.filter(Boolean).join()})` };
    type Deployment = KubeObject & { spec: { replicas?: number }; status?: { replicas?: number } };
    const found = await this.kube.list<Deployment>(pathOf({ apiVersion: 'apps/v1', plural: 'deployments' }), { query });
    return found
      .filter(({ spec, status }) => spec.replicas || status?.replicas)
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  }

  async nodesOf(owner: 'nvsentinel' | 'lazaret', labelSelector = ''): Promise<string[]> {
    const names: string[] = [];
    for await (const { items } of this.kube.pages<Node>(nodePath(), { query: { labelSelector } })) {
      names.push(
        ...items.filter(owner === 'lazaret' ? isMarked : isHeldByNvsentinel).map(({ metadata }) => metadata.name),
      );
    }
    return names;
  }

  async adopt(nodes: string[], { preview }: { preview: boolean }): Promise<Report[]> {
    const requests = await listRequests(this.kube, this.policy);
    const reports: Report[] = [];
    for (const node of nodes)
      reports.push({ node, ...(await retryOnConflict(() => this.adoptOne(node, requests, preview))) });
    return reports;
  }

  async previewHandback(nodes: string[], releaseFaulty: boolean): Promise<Report[]> {
    const reports: Report[] = [];
    for (const node of nodes) {
      const { result, why } = handBack((await this.read(node)).snapshot, releaseFaulty);
      reports.push({ node, result, why });
    }
    return reports;
  }

  /** Repairs must have been paused. A node that is still busy after the timeout stays ours. */
  async handBack(nodes: string[], terms: HandbackTerms): Promise<Report[]> {
    // A repair that was decided before the pause now fails to store its intent, and is decided again.
    for (const node of nodes) await this.store.ledgers.update(node, (ledger) => ledger, this.wake('handback'));
    const giveUpAt = Date.now() + terms.timeout;
    const reports = new Map<string, Report>();
    for (let open = nodes; ; await sleep(POLL_MS)) {
      const patient = Date.now() < giveUpAt;
      for (const node of open) {
        reports.set(node, { node, ...(await retryOnConflict(() => this.handBackOne(node, terms, patient))) });
      }
      const waiting = [...reports.values()].filter(({ result }) => result === 'busy');
      if (waiting.length === 0 || !patient) return [...reports.values()];
      terms.onWait(waiting);
      open = waiting.map(({ node }) => node);
    }
  }

  private async adoptOne(name: string, requests: Requests[], preview: boolean): Promise<Omit<Report, 'node'>> {
    const { stored, snapshot } = await this.read(name);
    const { node, now } = snapshot;
    if (!node || !isHeldByNvsentinel(node)) return { result: 'skipped', why: 'NVSentinel has no quarantine on it' };
    let adoption: Adoption;
    try {
      adoption = adopt(
        { ...snapshot, node },
        { ...readMarks(node, now), repairs: repairsOf(node, requests, this.policy, now) },
      );
    } catch (error) {
      return { result: 'skipped', why: messageOf(error) };
    }
    const report = { result: adoption.result, why: describe(adoption) };
    if (preview) return report;
    await this.store.ledgers.save(stored, adoption.ledger, this.wake('adopt'));
    await this.patch(name, adoption.patch, `${report.result} from NVSentinel: ${report.why}`);
    return report;
  }

  private async handBackOne(node: string, terms: HandbackTerms, patient: boolean): Promise<Omit<Report, 'node'>> {
    const { snapshot } = await this.read(node);
    if (!snapshot.node || !isMarked(snapshot.node)) return GONE;
    const { result, why, settling, patch, change } = handBack(snapshot, terms.releaseFaulty);
    if (settling && patient) return { result: 'busy', why: settling };
    if (change) await this.store.ledgers.update(node, change, this.wake('handback'));
    if (patch) await this.patch(node, patch, `handback, ${result}: ${why}`);
    return { result, why };
  }

  private async read(name: string): Promise<{ stored: Stored; snapshot: Snapshot }> {
    const { store, kube, policy } = this;
    await foldPending(store, name, policy);
    return readSnapshot({ store, kube, node: name }, policy);
  }

  private async patch(node: string, patch: NodePatch, text: string): Promise<void> {
    await patchNode(this.kube, node, patch);
    await this.store.history.add({ node, at: Date.now(), kind: 'operator', by: this.by, text });
    await this.store.wakes.add([node], `${this.by}: ${text}`.slice(0, 400));
  }

  private wake(command: string): { wake: { signal: 'wake'; summary: string } } {
    return { wake: { signal: 'wake', summary: `${this.by}: ${command}`.slice(0, 400) } };
  }
}

function describe({ ledger, result }: Adoption): string {
  if (result === 'cleaned') return 'it is back in service, and only annotations were left';
  const repairs = episodeRequests(ledger, 'repair');
  const followed = repairs.filter(isInFlight).map(({ action, name }) => `follows ${action} ${name}`);
  const faults = listSome(
    ledger.faults.map(({ event }) => describeFault(event)),
    3,
  );
  return [faults || 'its faults have cleared', plural(repairs.length, 'attempt'), ...followed].join('; ');
}
