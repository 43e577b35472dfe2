import { formatDuration } from '../../core/duration.js';
import { Lines } from '../lines.js';
import { namesIn } from '../sysfs.js';
import { Bus, type BusGpus } from './bus.js';
import { NvidiaSmi, type Ending, type SmiOptions } from './nvidia-smi.js';
import { readLinks, unreachableIn, XmlOutput, type GpuState, type Links } from './smi-output.js';

/** What the machine shows of its GPUs at one time. */
export interface GpuLook {
  outcome: 'answered' | 'no-devices' | 'failed' | 'hung' | 'absent';
  /** What went wrong, if it has not answered. */
  problem: string;
  gpus: GpuState[];
  unreachable: string[];
  links: Map<string, Links>;
  bus?: BusGpus;
}

const MAX_COMPLAINTS = 64;
const MAX_LINK_OUTPUT = 100_000;

export class GpuQuery {
  readonly smi: NvidiaSmi;
  private readonly bus: Bus;

  constructor(
    private readonly options: SmiOptions,
    private readonly sysfs: string,
  ) {
    this.smi = new NvidiaSmi(options);
    this.bus = new Bus(sysfs);
  }

  /** It asks for XML, since one field that a driver does not know fails a whole `--query-gpu`. */
  async look(): Promise<GpuLook> {
    // As root, the host's nvidia-smi would load a driver that someone has unloaded.
    if (this.options.roots.length > 0 && (await namesIn(this.sysfs, 'module/nvidia')).length === 0) {
      const problem = 'the NVIDIA driver is not loaded';
      return { outcome: 'absent', problem, gpus: [], unreachable: [], links: new Map(), bus: await this.bus.gpus() };
    }
    const gpus: GpuState[] = [];
    const complaints: string[] = [];
    const xml = new XmlOutput((gpu) => gpus.push(gpu));
    const [output, errors] = [new Lines(), new Lines()];
    const note = (lines: string[]): void => {
      complaints.push(...lines.filter((line) => /^[A-Za-z]/.test(line)).slice(0, MAX_COMPLAINTS - complaints.length));
    };
    const ending = await this.smi.run(['-q', '-x'], (piece, isError) => {
      if (!isError && !xml.isRunaway) xml.write(piece);
      note((isError ? errors : output).add(piece));
    });
    note([...output.end(), ...errors.end()]);

    let links = '';
    const hasAnswered = xml.isComplete && gpus.length > 0 && ending !== 'hung';
    const keep = (piece: string): void => void (links = (links + piece).slice(0, MAX_LINK_OUTPUT));
    const linksEnding = hasAnswered ? await this.smi.run(['nvlink', '-s'], keep) : undefined;
    return {
      ...this.judge(linksEnding === 'hung' ? 'hung' : ending, hasAnswered, complaints),
      gpus,
      unreachable: complaints.flatMap((line) => unreachableIn(line) ?? []),
      links: readLinks(linksEnding === 0 ? links : ''),
      bus: await this.bus.gpus(),
    };
  }

  private judge(ending: Ending, hasAnswered: boolean, complaints: string[]): Pick<GpuLook, 'outcome' | 'problem'> {
    const { program, timeout } = this.options;
    if (ending === 'hung')
      return { outcome: ending, problem: `nvidia-smi gave no answer in ${formatDuration(timeout)}` };
    if (ending === 'absent')
      return { outcome: ending, problem: `there is no ${program}; see --nvidia-smi and --driver-root` };
    if (hasAnswered) return { outcome: 'answered', problem: '' };
    const problem = `nvidia-smi listed no GPUs, and exited with ${ending}: ${complaints.slice(0, 3).join(' ')}`;
    return { outcome: complaints.includes('No devices were found') ? 'no-devices' : 'failed', problem };
  }
}
