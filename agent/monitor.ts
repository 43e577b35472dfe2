import type { EventInput } from '../client/send.js';
import { componentClassOf, LOG_CHECKS } from '../core/detection/codes.js';
import type { AgentSettings } from '../core/detection/settings.js';
import { latest, nextStamp, stampAt } from '../core/stamp.js';
import {
  checkOf,
  entity,
  faultReport,
  healthReport,
  rate,
  subjectOf,
  type Finding,
  type Observation,
  type Rated,
  type Report,
} from './finding.js';
import { observeGpus } from './gpu/inventory.js';
import { judgeLogged, noteLogged, underDriver } from './gpu/logged-faults.js';
import type { GpuLook } from './gpu/query.js';
import { Floods } from './kernel/floods.js';
import { KernelReader, OF_INTEREST } from './kernel/reader.js';
import type { KernelRecord } from './kernel/record.js';
import type { Memory } from './memory.js';
import { forgetCounters, observePorts } from './nic/observe.js';
import type { PortLook } from './nic/ports.js';
import { startOver, track } from './standing.js';

export interface Machine {
  node: string;
  bootId: string;
  bootedAt: number;
}

/** Lazaret drops what is older than its Node, and a new Node is made within this time of its machine's boot. */
const JOINING_MS = 3_600_000;
const GPU_LOG_CHECKS = ['SysLogsXIDError', 'SysLogsGPUFallenOff', 'SysLogsGPUDriverError'];

/** Decides which events a machine's log and states call for. It does no I/O, and has no clock. */
export class Monitor {
  /** Whether the agent has never run on this machine, or has lost its memory. */
  readonly isFirstStart: boolean;
  readonly isNewBoot: boolean;
  private readonly reader = new KernelReader();
  private readonly floods = new Floods();

  constructor(
    private readonly machine: Machine,
    private readonly memory: Memory,
    private readonly settings: AgentSettings,
    private readonly emit: (event: EventInput) => void,
  ) {
    this.isFirstStart = memory.bootId === '';
    this.isNewBoot = memory.bootId !== machine.bootId;
  }

  /** A boot ID other than the remembered one ends the faults that the log has told. */
  begin(now: number): void {
    const { memory, machine } = this;
    if (!this.isNewBoot) return;
    Object.assign(memory, { bootId: machine.bootId, sequence: -1, logged: {} });
    startOver(memory.standing);
    forgetCounters(memory.ports);
    if (this.isFirstStart) return;
    for (const check of LOG_CHECKS) {
      this.send(healthReport(check, 'the machine has booted anew'), this.timeOf(0, now), `boot:${check}`);
    }
  }

  /** What a record says. One that an earlier run has read only tells who is who. */
  read(
    { text, sequence, isKernels }: KernelRecord,
    locate = (finding: Finding): Finding => finding,
  ): Rated | undefined {
    if (!OF_INTEREST.test(text) || !(isKernels || this.settings.drills)) return undefined;
    const finding = this.reader.read(text, sequence);
    const metadata = { ...finding?.metadata, ...(!isKernels && { drill: 'true' }) };
    return finding && rate(locate({ ...finding, metadata }), this.settings.codes);
  }

  /** The time to stamp a record with that was written before the agent started. */
  timeOf(uptime: number, now: number): number {
    return Math.min(now, this.machine.bootedAt + Math.max(uptime, JOINING_MS));
  }

  /** Books a finding of the log. It goes out with the next `flush`. */
  log(read: Rated, sequence: number, at: number): void {
    const { logged } = this.memory;
    const finding = underDriver(read, logged[read.gpu ?? '']?.named);
    this.floods.add(finding, sequence, at);
    const changed = finding.gpu && finding.action ? noteLogged(logged, finding.gpu, finding, sequence) : [];
    if (changed.length > 0 || this.floods.isFull) this.flush(Infinity);
    for (const earlier of changed) this.report(earlier, at);
  }

  /** Sends the log's findings that are due. `clock` never jumps. */
  flush(clock: number): void {
    for (const { finding, count, sequence, at } of this.floods.take(clock)) {
      this.report(finding, at, String(sequence), count);
    }
  }

  observeGpus(look: GpuLook): Observation[] {
    return observeGpus(look, this.memory.gpus, this.settings.gpus.expected);
  }

  /** `sequence` is how far the log was read when the look began. Returns when another look would decide something. */
  judgeGpus(observations: Observation[], sequence: number, now: number): number {
    const { mended, changed } = judgeLogged(this.memory.logged, observations, sequence);
    // A sum of repeats that went out after the clear would raise the fault again.
    if (mended.length + changed.length > 0) this.flush(Infinity);
    for (const finding of changed) this.report(finding, now);
    for (const gpu of mended) {
      for (const check of GPU_LOG_CHECKS) {
        this.send(healthReport(check, 'nvidia-smi shows the GPU well again', entity('PCI', gpu)), now);
      }
    }
    return this.judge(observations, now);
  }

  judgePorts(look: PortLook, now: number): number {
    return this.judge(observePorts(look, this.memory.ports, this.settings.ports.ignore, now), now);
  }

  private judge(observations: Observation[], now: number): number {
    const { raised, cleared, dueAt } = track(this.memory.standing, observations, this.settings.codes, now);
    for (const finding of raised) this.report(finding, now);
    const clears = new Map<string, Report>();
    for (const seen of cleared) {
      const [check, entities] = [checkOf(seen), [...entity('PCI', seen.gpu), ...(seen.entities ?? [])]];
      const key = `${check} ${subjectOf(seen)}`;
      const codes = [...(clears.get(key)?.errorCode ?? []), seen.key];
      const source = componentClassOf(check) === 'GPU' ? 'nvidia-smi' : 'sysfs';
      clears.set(key, healthReport(check, `${source} shows no such fault`, entities, codes));
    }
    for (const clear of clears.values()) this.send(clear, now);
    return dueAt;
  }

  private report(finding: Rated, at: number, name?: string, count?: number): void {
    const gpu = finding.gpu ?? '';
    this.send(faultReport(finding, this.reader.gpus.get(gpu) ?? this.memory.gpus[gpu], count), at, name);
  }

  private send(report: Report, at: number, name?: string): void {
    const { memory, machine } = this;
    const stamp = latest([stampAt(Math.max(1, at)), memory.lastStamp && nextStamp(memory.lastStamp)]);
    memory.lastStamp = stamp;
    this.emit({
      id: `${machine.bootId}:${name ?? stamp}`,
      nodeName: machine.node,
      ...report,
      generatedTimestamp: stamp,
    });
  }
}
