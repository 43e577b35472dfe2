import { gpuFault, healthyFor, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import type { Random } from '../simulation/random.js';
import type { FaultRecord } from './judge/evidence.js';
import { eventually } from './patience.js';

const DEADLINE_MS = 15_000;

export const CHECKS = {
  plain: 'GpuXidError',
  chatter: 'GpuThermalWatch',
  warning: 'GpuRowRemap',
  cause: 'LinkDown',
  bystander: 'LinkError',
};
export const WARNINGS_TO_MATCH = 3;

interface Fault {
  record: FaultRecord;
  event: SandboxEvent;
}

/** The monitors' side: they send until they get a 202, and keep the list of what was acknowledged. */
export class Senders {
  readonly faults: FaultRecord[] = [];
  readonly acknowledged = new Map<string, SandboxEvent>();
  private count = 0;

  constructor(
    private readonly urls: () => string[],
    private readonly giveUp: AbortSignal,
  ) {}

  /** Returns the function that clears it. */
  async raise(node: string, cure: FaultRecord['cure']) {
    const fault = this.newFault({ node, cure }, CHECKS.plain);
    await this.report([fault]);
    return () => this.clear([fault]);
  }

  /** In one batch, so that Lazaret has heard of all or of none. Returns the functions that clear each side. */
  async raiseIncident(node: string, others: string[]) {
    const cause = this.newFault({ node, cure: 'reboot' }, CHECKS.cause);
    const incident = (cause.record.incident = cause.record.id);
    const bystanders = others.map((node) => this.newFault({ node, cure: 'neighbour', incident }, CHECKS.bystander));
    await this.report([...bystanders, cause]);
    return { clearCause: () => this.clear([cause]), clearBystanders: () => this.clear(bystanders) };
  }

  /** Warnings with one code, one after the other. With `WARNINGS_TO_MATCH` of them they are a fault. */
  async warn(node: string, times: number) {
    const id = `w${++this.count}`;
    const fields = { checkName: CHECKS.warning, errorCode: [id], isFatal: false, recommendedAction: 'NONE' };
    for (let sent = 1; sent <= times; sent++) {
      if (sent !== WARNINGS_TO_MATCH) await this.send(gpuFault(node, fields));
      else
        await this.report([
          { record: this.note({ id, node, cure: 'reboot', isPattern: true }), event: gpuFault(node, fields) },
        ]);
    }
  }

  /** A healthy report of a check that never fails. */
  chatter(node: string) {
    return this.send(healthyFor(gpuFault(node, { checkName: CHECKS.chatter })));
  }

  /**
   * An old fault or clear again, with its old stamp under a new id, as from a relay that lost its place.
   * A warning keeps its id, since patterns tell events apart by that.
   */
  async redeliver(random: Random) {
    const old = [...this.acknowledged.values()].filter(({ checkName }) => checkName !== CHECKS.chatter);
    if (old.length === 0) return;
    const event = random.pick(old);
    await this.send(event.checkName === CHECKS.warning ? event : { ...event, id: undefined });
  }

  /** Each has its own error code, by which a repair request names it. */
  private newFault(fields: Omit<FaultRecord, 'id' | 'sentAt'>, checkName: string): Fault {
    const record = this.note({ id: `f${this.faults.length + 1}`, ...fields });
    const recommendedAction = record.cure === 'person' ? 'CONTACT_SUPPORT' : 'RESTART_VM';
    return { record, event: gpuFault(record.node, { checkName, errorCode: [record.id], recommendedAction }) };
  }

  private note(fields: Omit<FaultRecord, 'sentAt'>) {
    const record: FaultRecord = { ...fields, sentAt: Date.now() };
    this.faults.push(record);
    return record;
  }

  private async report(faults: Fault[]) {
    await this.send(...faults.map(({ event }) => event));
    for (const { record } of faults) record.acknowledgedAt = Date.now();
  }

  private async clear(faults: Fault[]) {
    for (const { record } of faults) record.clearSentAt = Date.now();
    await this.send(...faults.map(({ event }) => healthyFor(event)));
    for (const { record } of faults) record.clearAcknowledgedAt = Date.now();
  }

  private async send(...contents: SandboxEvent[]) {
    const events = contents.map((content) => ({ ...content, id: String(content.id ?? `e${++this.count}`) }));
    let turn = this.count;
    const isAccepted = async () => {
      const urls = this.urls();
      if (urls.length === 0) return false;
      const request = { method: 'POST', body: JSON.stringify(events), signal: AbortSignal.timeout(DEADLINE_MS) };
      const response = await fetch(`${urls[turn++ % urls.length]}/v1/events`, request);
      await response.arrayBuffer();
      return response.status === 202;
    };
    await eventually(`${events[0]?.id} to be accepted`, isAccepted, this.giveUp);
    for (const event of events) this.acknowledged.set(event.id, event);
  }
}
