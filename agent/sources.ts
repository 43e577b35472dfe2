import { setTimeout as sleep } from 'node:timers/promises';
import { PERSON } from '../core/detection/code.js';
import type { AgentSettings } from '../core/detection/settings.js';
import type { Finding, Observation, Rated } from './finding.js';
import { SIGNS } from './gpu/logged-faults.js';
import type { GpuQuery } from './gpu/query.js';
import { faultKey } from './kernel/floods.js';
import type { Kmsg } from './kernel/kmsg.js';
import { byItsMounts } from './kernel/mounts.js';
import type { KernelRecord } from './kernel/record.js';
import type { Memory } from './memory.js';
import type { Monitor } from './monitor.js';
import { lookAtPorts } from './nic/ports.js';

/** What the agent waits for nvidia-smi at a boot, so that the first report tells the whole story. */
const PATIENCE_MS = 3000;

/** Feeds the monitor with the machine's log and states. */
export class Sources {
  /** A look that has begun, and how far the log was read then. */
  private look?: { seen: Promise<Observation[]>; sequence: number };

  constructor(
    private readonly monitor: Monitor,
    private readonly memory: Memory,
    private readonly settings: AgentSettings,
    private readonly inputs: { kmsg: Kmsg; gpus: GpuQuery; sysfs: string; proc: string },
  ) {}

  /** Reads what the kernel wrote before the agent started, and has not been read by an earlier run. */
  async catchUp(bootedAt: number, isWhole: boolean): Promise<void> {
    const { monitor, memory, settings } = this;
    monitor.begin(Date.now());
    const known = memory.sequence;
    const old = new Map<string, { finding: Rated; record: KernelRecord }>();
    const book = (finding: Rated, { sequence, uptime }: KernelRecord): void =>
      monitor.log(finding, sequence, monitor.timeOf(uptime, Date.now()));
    const take = (record: KernelRecord): void => {
      const finding = monitor.read(record, this.locate);
      if (record.sequence <= known) return;
      memory.sequence = Math.max(memory.sequence, record.sequence);
      const isOld = monitor.isFirstStart && Date.now() - bootedAt - record.uptime > settings.lookBack;
      if (finding?.action && isOld) old.set(faultKey(finding), { finding, record });
      else if (finding) book(finding, record);
    };
    while (this.inputs.kmsg.read(take));
    if (isWhole) this.inputs.kmsg.readRest(take);

    const { seen } = this.beginLook();
    // A fault that has been mended since it was logged must go out with its clear, or the node would be drained for it.
    const mayBeMended = Object.values(memory.logged).some(
      ({ sequence, signs }) => sequence > known && signs.length > 0,
    );
    const needsState = isWhole || mayBeMended || [...old.values()].some(({ finding }) => finding.gpu);
    if (!needsState && !monitor.isNewBoot) return;
    const state = await (needsState ? seen : Promise.race([seen, sleep(PATIENCE_MS, undefined, { ref: false })]));
    for (const { finding, record } of old.values()) {
      book({ ...finding, action: actionForOld(finding, state ?? []) }, record);
    }
  }

  /** Returns whether more is waiting. `onGpuFault` is called for lines that the state may say more about. */
  readLog(onGpuFault: () => void): boolean {
    const { monitor, memory } = this;
    const isBehind = this.inputs.kmsg.read((record) => {
      const finding = monitor.read(record, this.locate);
      memory.sequence = record.sequence;
      if (finding) monitor.log(finding, record.sequence, Date.now());
      if (finding?.gpu && (finding.action || finding.key === 'xid-154')) onGpuFault();
    });
    monitor.flush(performance.now());
    return isBehind;
  }

  /** Both return the time at which another look would decide something. */
  async lookAtGpus(): Promise<number> {
    const { seen, sequence } = this.look ?? this.beginLook();
    const observations = await seen;
    this.look = undefined;
    return this.monitor.judgeGpus(observations, sequence, Date.now());
  }

  async lookAtPorts(): Promise<number> {
    const known = Object.values(this.memory.ports).flatMap(({ pci }) => pci ?? []);
    return this.monitor.judgePorts(await lookAtPorts(this.inputs.sysfs, this.settings.ports.ignore, known), Date.now());
  }

  private readonly locate = (finding: Finding): Finding => byItsMounts(finding, this.inputs);

  private beginLook(): NonNullable<Sources['look']> {
    const seen = this.inputs.gpus.look().then((look) => this.monitor.observeGpus(look));
    return (this.look = { seen, sequence: this.memory.sequence });
  }
}

/** Installing the agent must not reboot a node for what a person mended last month. */
function actionForOld({ gpu, action }: Rated, state: Observation[]): string | undefined {
  if (gpu === undefined) return undefined;
  const signs = state.filter((seen) => seen.gpu === gpu && SIGNS.includes(seen.key));
  if (signs.length > 0) return signs.some(({ bad }) => bad) ? action : undefined;
  // It is gone if nvidia-smi answers without it. If that does not answer, nothing is known.
  return state.some(({ key, bad }) => key === 'nvidia_smi_failed' && !bad) ? action : PERSON;
}
