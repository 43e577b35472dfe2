import { gpuFault, healthyFor, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import type { Random } from '../simulation/random.js';
import type { FaultRecord } from './judge/evidence.js';
import { eventually } from './patience.js';

const DEADLINE_MS = 15_000;

/** The monitors' side: they send until they get a 202, and keep the list of what was acknowledged. */
export class Senders {
  readonly faults: FaultRecord[] = [];
  readonly acknowledged = new Map<string, SandboxEvent>();
  private count = 0;

  constructor(
    private readonly urls: () => string[],
    private readonly giveUp: AbortSignal,
  ) {}

  /** Returns the function that clears it. Each fault has its own error code, by which a repair request names it. */
  async raise(node: string, cure: FaultRecord['cure']) {
    const record: FaultRecord = { id: `f${this.faults.length + 1}`, node, cure, sentAt: Date.now() };
    this.faults.push(record);
    const recommendedAction = cure === 'person' ? 'CONTACT_SUPPORT' : 'RESTART_VM';
    const fault = gpuFault(node, { errorCode: [record.id], recommendedAction });
    await this.send(fault);
    record.acknowledgedAt = Date.now();
    return async () => {
      record.clearSentAt = Date.now();
      await this.send(healthyFor(fault));
      record.clearAcknowledgedAt = Date.now();
    };
  }

  /** A healthy report of a check that never fails. */
  chatter(node: string) {
    return this.send(healthyFor(gpuFault(node, { checkName: 'GpuThermalWatch' })));
  }

  /** An old fault or clear again, with its old stamp under a new id, as from a relay that lost its place. */
  async redeliver(random: Random) {
    const old = [...this.acknowledged.values()].filter(({ checkName }) => checkName === 'GpuXidError');
    if (old.length > 0) await this.send(random.pick(old));
  }

  private async send(content: SandboxEvent) {
    const event = { ...content, id: `e${++this.count}` };
    let turn = this.count;
    const isAccepted = async () => {
      const urls = this.urls();
      if (urls.length === 0) return false;
      const request = { method: 'POST', body: JSON.stringify(event), signal: AbortSignal.timeout(DEADLINE_MS) };
      const response = await fetch(`${urls[turn++ % urls.length]}/v1/events`, request);
      await response.arrayBuffer();
      return response.status === 202;
    };
    await eventually(`${event.id} to be accepted`, isAccepted, this.giveUp);
    this.acknowledged.set(event.id, event);
  }
}
