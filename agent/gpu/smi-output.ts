/** The forms in which nvidia-smi prints a GPU's state, read into the same fields. */
import sax from 'sax';
import { gpuAddress } from '../finding.js';

/** By a value's path, in lower case with `_` between the words. Names differ between drivers, and between the forms. */
const FIELDS = {
  model: /^(product_)?name$/,
  uuid: /^(gpu_)?uuid$/,
  serial: /^serial(_number)?$/,
  mig: /^mig_mode_current(_mig)?$/,
  recoveryAction: /^gpu_recovery_action$/,
  resetRequired: /^(gpu_)?reset_status_(reset_required|drain_and_reset_recommended)$/,
  uncorrectable:
    /^ecc_errors_(volatile_([sd]ram_uncorrectable(_parity|_sec_?ded)?|double_bit_total)|uncorrected_volatile_total)$/,
  sramThreshold: /^ecc_errors_.*sram_threshold_?exceeded$/,
  remapPending: /^(remapped_rows_(remapped_row_)?pending|retired_pages_pending.*|ecc_errors_\w+_repair_pending)$/,
  remapFailed: /^(remapped_rows_(remapped_row_|remapping_)?failure(_occurred)?|ecc_errors_unrepairable_memory)$/,
  slowdown: /^clocks_(event|throttle)_reasons_(?!counters)(\w+_)?hw_slowdown$/,
  thermalSlowdown: /^clocks_(event|throttle)_reasons_(?!counters)(\w+_)?hw_thermal_slowdown$/,
  powerBrake: /^clocks_(event|throttle)_reasons_(?!counters)(\w+_)?hw_power_brake_slowdown$/,
  fabricState: /^fabric_state$/,
  fabricStatus: /^fabric_status$/,
  fabricHealth: /^fabric_health_summary$/,
  fabricBandwidth: /^fabric_health_bandwidth$/,
  fabricRoute: /^fabric_health_route_unhealthy$/,
};

export type Field = keyof typeof FIELDS;

export interface GpuState {
  address: string;
  /** Without those that say `N/A` or name an error. */
  values: Partial<Record<Field, string[]>>;
  /** What the driver has put in place of some value. */
  requiresReset?: true;
  isLost?: true;
}

const NO_VALUE = /^$|N\/A|Unknown|Not Supported|deprecated|Permissions|Not Found|ERR!|requires reset|is lost/i;
/** Long lists, and in the first two text that a workload has chosen. */
const UNREAD = /^((accounted_)?processes|supported_clocks|mig_devices)/;
const ADDRESS = /^[\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.[0-7]$/i;
/** Most of the XML, and of no use here. */
const CLOCK = /\s{0,20}<supported_graphics_clock>[^<]*<\/supported_graphics_clock>/g;
const MAX_VALUES = 8;
const MAX_DEPTH = 8;

function gpuAt(address = ''): GpuState | undefined {
  return ADDRESS.test(address) ? { address: gpuAddress(address), values: {} } : undefined;
}

function note(gpu: GpuState, path: string[], written: string): void {
  const name = path.join('_').toLowerCase().replace(/\W+/g, '_');
  if (UNREAD.test(name)) return;
  const value = written.trim().slice(0, 100);
  if (/GPU requires reset/i.test(value)) gpu.requiresReset = true;
  if (/GPU is lost/i.test(value)) gpu.isLost = true;
  if (NO_VALUE.test(value)) return;
  const field = (Object.keys(FIELDS) as Field[]).find((key) => FIELDS[key].test(name));
  if (field) gpu.values[field] = [...(gpu.values[field] ?? []), value].slice(0, MAX_VALUES);
}

/** `nvidia-smi -q -x`, in pieces of any size. */
export class XmlOutput {
  isComplete = false;
  /** Not strict, since nvidia-smi prints its own complaints, and process names as they are, in the middle of it. */
  private readonly parser = sax.parser(false, { lowercase: true, position: false });
  private path: string[] = [];
  private gpu?: GpuState;
  private text = '';

  constructor(take: (gpu: GpuState) => void) {
    this.parser.onerror = () => this.parser.resume();
    this.parser.ontext = (text) => (this.text = text);
    this.parser.onopentag = ({ name, attributes }) => {
      this.text = '';
      if (name === 'gpu' && !this.gpu) [this.gpu, this.path] = [gpuAt(attributes.id as string | undefined), []];
      else this.path.push(name);
    };
    this.parser.onclosetag = (name) => {
      if (name === 'nvidia_smi_log') this.isComplete = true;
      if (this.gpu && this.path.length === 0) {
        take(this.gpu);
        this.gpu = undefined;
      }
      if (this.gpu && this.path.length <= MAX_DEPTH) note(this.gpu, this.path, this.text);
      this.path.pop();
      this.text = '';
    };
  }

  /** Tags that are never closed would fill the memory. */
  get isRunaway(): boolean {
    return this.path.length > 100 * MAX_DEPTH;
  }

  write(piece: string): void {
    this.parser.write(piece.replace(CLOCK, '')).flush();
  }
}

/** `nvidia-smi -q`, line by line. */
export class TextOutput {
  private gpu?: GpuState;
  private headings: { indent: number; name: string }[] = [];

  constructor(private readonly take: (gpu: GpuState) => void) {}

  /** Returns whether the line is part of such output. */
  read(line: string): boolean {
    if (!this.gpu && !line.startsWith('GPU ')) return false;
    const indent = line.search(/\S/);
    if (indent === 0) {
      this.end();
      this.gpu = gpuAt(/^GPU (\S+)\s*$/.exec(line)?.[1]);
    }
    if (!this.gpu || indent <= 0) return this.gpu !== undefined;
    const [name = '', value] = line.trim().split(/ :(?: |$)/, 2);
    this.headings = [...this.headings.filter((above) => above.indent < indent), { indent, name: name.trim() }];
    this.headings.splice(MAX_DEPTH);
    const path = this.headings.map((heading) => heading.name);
    if (value !== undefined) note(this.gpu, path, value);
    return value !== undefined;
  }

  end(): void {
    if (this.gpu) this.take(this.gpu);
    [this.gpu, this.headings] = [undefined, []];
  }
}

/** `nvidia-smi --query-gpu=... --format=csv`, if `pci.bus_id` is among the fields. */
export class CsvOutput {
  private header: string[] = [];

  constructor(private readonly take: (gpu: GpuState) => void) {}

  read(line: string): boolean {
    if (line.includes('pci.bus_id')) this.header = line.trim().split(/, ?/);
    if (this.header.length === 0) return false;
    const cells = line.trim().split(/, ?/);
    const gpu = cells.length === this.header.length && gpuAt(cells[this.header.indexOf('pci.bus_id')]);
    if (!gpu) return false;
    this.header.forEach((name, index) => note(gpu, [name], cells[index] ?? ''));
    this.take(gpu);
    return true;
  }
}

export interface Links {
  active: number;
  inactive: number;
}

/** `nvidia-smi nvlink -s`, by each GPU's UUID. A GPU of which it says nothing is left out. */
export function readLinks(output: string): Map<string, Links> {
  const links = new Map<string, Links>();
  for (const part of output.split(/^GPU \d+: /m).slice(1)) {
    const uuid = /\(UUID: ([\w-]+)\)/.exec(part)?.[1];
    const active = part.match(/Link \d+: [\d.]+ GB\/s/g)?.length ?? 0;
    const inactive = part.match(/Link \d+: <inactive>/g)?.length ?? 0;
    if (uuid && (active + inactive > 0 || /all links are inactive/i.test(part))) links.set(uuid, { active, inactive });
  }
  return links;
}

/** The GPU in nvidia-smi's complaint about one that it cannot reach. */
export function unreachableIn(line: string): string | undefined {
  const complaint = /^Unable to determine the device handle for GPU ?(?:\d+: )?(\S+): (?:Unknown Error|GPU is lost)/;
  return gpuAt(complaint.exec(line)?.[1])?.address;
}
