import { gpuAddress, type Finding, type GpuIdentity } from '../finding.js';
import { ADDRESS, readSxid, readXid } from './nvidia-lines.js';
import { readNamed } from './patterns.js';

/** A line that has none of these words tells the reader nothing. Most have none, and this is the quick way to know. */
export const OF_INTEREST = new RegExp(
  [
    'NVRM|SXid|mlx5|nvidia-peermem|nv_mem|libnccl',
    'EXT[234]-fs|XFS|BTRFS|nvme|md/raid|(?:I/O|medium) error|end of device|nfs: server',
    'BUG|LOCKUP|blocked |panic|Unable to handle|protection fault|divide error|Kill|file-max|unregister_net',
    'Hardware Error|EDAC|Memory failure|AER|PCIe Bus|Link Down',
  ].join('|'),
);

const UUID = new RegExp(`^NVRM: GPU at (?:PCI:)?(${ADDRESS}): (GPU-[\\da-f-]{36})`, 'i');
const SERIAL = new RegExp(`^NVRM: GPU (?:Board Serial Number:|(${ADDRESS}): GPU serial number is) (\\w{1,40})\\.?$`);
const PROBE = /^NVRM: The NVIDIA GPU \S+(?: \(PCI ID.*)?$/;
const NAPI_FRAME = /^ *(?:RIP: \d+:|pc : )?mlx5e_(?:poll_ico_cq|napi_poll)\+0x/;
const MAX_REMEMBERED = 256;
/** The trace of a soft lockup has ended within so many lines. */
const TRACE_LINES = 100;

/** Reads the kernel's messages in their order, since some only make sense after others. */
export class KernelReader {
  /** What the log has said of each GPU. It still holds when the GPU is gone. */
  readonly gpus = new Map<string, GpuIdentity>();
  private lastGpu = '';
  private readonly sxids = new Set<string>();
  private probe: string[] = [];
  private lockup?: { text: string; position: number };

  /** `position` counts all messages, also those that were not shown to the reader. */
  read(message: string, position: number): Finding | undefined {
    const text = this.joinProbe(message.trim());
    const finding = readXid(text) ?? this.readSwitch(text) ?? readNamed(text) ?? this.readTrace(text, position);
    if (finding?.key === 'soft_lockup') this.lockup = { text, position };
    if (finding) this.probe = [];
    else this.noteIdentity(text);
    return finding;
  }

  /** A GPU that is off the bus at boot gets one message of three lines, which a saved log has apart. */
  private joinProbe(text: string): string {
    if (PROBE.test(text)) this.probe = [text];
    else if (this.probe.length > 0 && /^NVRM: (\(PCI ID|fallen off|has fallen)/.test(text)) {
      this.probe = [...this.probe.slice(0, 2), text];
      return this.probe.join(' ');
    }
    return text;
  }

  /** A line of registers is news only if the error before it was lost. */
  private readSwitch(text: string): Finding | undefined {
    const sxid = readSxid(text);
    if (!sxid || (sxid.isDetail && this.sxids.has(sxid.source))) return undefined;
    if (this.sxids.size >= MAX_REMEMBERED) this.sxids.clear();
    this.sxids.add(sxid.source);
    return sxid.finding;
  }

  private readTrace(text: string, position: number): Finding | undefined {
    const { lockup } = this;
    if (!lockup || position - lockup.position > TRACE_LINES || !NAPI_FRAME.test(text)) return undefined;
    this.lockup = undefined;
    return { key: 'mlx5_napi_soft_lockup', text: `${lockup.text} in ${text}` };
  }

  private noteIdentity(text: string): void {
    const [, address, uuid] = UUID.exec(text) ?? [];
    if (address && (this.gpus.size < MAX_REMEMBERED || this.gpus.has(gpuAddress(address)))) {
      this.lastGpu = gpuAddress(address);
      this.gpus.set(this.lastGpu, { uuid });
    }
    const [, owner, serial] = SERIAL.exec(text) ?? [];
    const known = this.gpus.get(owner ? gpuAddress(owner) : this.lastGpu);
    if (serial && known) known.serial = serial;
  }
}
