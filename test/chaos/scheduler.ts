import { randomUUID } from 'node:crypto';
import type { Kube } from '../../platform/kube/api.js';
import { podPath } from '../../platform/kube/paths.js';
import { knobAnnotations } from '../../tools/sandbox/cluster/index.js';
import type { Random } from '../simulation/random.js';
import { eventually } from './patience.js';
import type { Witness } from './witness.js';

/** Starts pods on nodes in service. It binds them itself, so it must never race a cordon, as a real one cannot. */
export class Scheduler {
  private readonly starting = new Set<Promise<unknown>>();
  private readonly reserved = new Set<string[]>();

  constructor(
    private readonly kube: Kube,
    private readonly witness: Witness,
    private readonly giveUp: AbortSignal,
  ) {}

  async startPods(node: string, random: Random) {
    if (random.chance(0.7)) await this.start(node, 'ReplicaSet', { 'terminate-ms': random.below(1500) });
    if (random.chance(0.3)) await this.start(node, 'Job', { 'run-for': 2000 + random.below(8000) });
  }

  /** Starts no pod on these nodes during `work`, which may have them cordoned at any moment. */
  async keepOff(nodes: string[], work: () => Promise<unknown>) {
    this.reserved.add(nodes);
    await Promise.all(this.starting);
    await work();
    this.reserved.delete(nodes);
  }

  private async start(nodeName: string, kind: string, knobs: object) {
    if (this.witness.isOut(nodeName) || [...this.reserved].flat().includes(nodeName)) return;
    const name = `${nodeName}-${randomUUID().slice(0, 8)}`;
    // The garbage collector cannot look up an owner in a version that is not served, so it leaves the pod alone.
    const owner = {
      apiVersion: kind === 'Job' ? 'batch/v0' : 'apps/v0',
      kind,
      name,
      uid: randomUUID(),
      controller: true,
    };
    const pod = {
      metadata: { name, annotations: knobAnnotations(knobs), ownerReferences: [owner] },
      spec: {
        nodeName,
        restartPolicy: kind === 'Job' ? 'Never' : 'Always',
        containers: [{ name: 'main', image: 'simulated' }],
      },
    };
    const created = eventually(
      'a pod',
      () => this.kube.createOnce(podPath('default'), pod).then(() => true),
      this.giveUp,
    );
    this.starting.add(created);
    await created.finally(() => this.starting.delete(created));
  }
}
