import type { AgentSettings } from '../../core/detection/settings.js';
import { mustLast, rate, type Finding, type GpuIdentity, type Rated } from '../finding.js';
import { underDriver } from '../gpu/logged-faults.js';
import { identityOf, observeGpu } from '../gpu/observe.js';
import { CsvOutput, TextOutput, unreachableIn, XmlOutput, type GpuState } from '../gpu/smi-output.js';
import { faultKey } from '../kernel/floods.js';
import { KernelReader, OF_INTEREST } from '../kernel/reader.js';
import { readSavedLine } from './saved-line.js';

/** One fault, with all its lines. */
export interface Found {
  finding: Rated;
  identity?: GpuIdentity;
  host?: string;
  count: number;
  /** Of its first line, from 1. For a state, the line at which its GPU's part ends. */
  line: number;
  /** Of its last line. */
  time?: number;
  /** How many boots the log had shown by its last line. */
  boot: number;
  /** What it would ask for if it lasted, which one look cannot show. */
  ifLasting?: { action: string; lasting: number };
}

/** Fatal findings and others each get this many, so that noise cannot crowd out a fault. */
export const MAX_FINDINGS = 2000;
const MAX_HOSTS = 1000;
const BOOT = /\bLinux version \d/;
const SMI_FAILURE = /^(NVIDIA-SMI has failed|Failed to initialize NVML|No devices were found)/;

/** Reads a saved log, nvidia-smi's output or a mix of them, as in a bug report. Its memory is bounded. */
export class Scanner {
  readonly totals = { lines: 0, gpus: 0, fromUserSpace: 0, leftOut: 0, boots: 0, tables: 0 };
  private readonly found = { fatal: new Map<string, Found>(), others: new Map<string, Found>() };
  private readonly readers = new Map<string | undefined, KernelReader>();
  private readonly text = new TextOutput((gpu) => this.addGpu(gpu));
  private readonly csv = new CsvOutput((gpu) => this.addGpu(gpu));
  private lastHost?: string;
  private xml?: XmlOutput;
  private hasBrokenXml = false;

  constructor(private readonly settings: AgentSettings) {}

  read(line: string): void {
    this.totals.lines++;
    if (line.includes('<nvidia_smi_log')) {
      this.hasBrokenXml ||= this.xml !== undefined;
      this.xml = new XmlOutput((gpu) => this.addGpu(gpu));
    }
    if (this.xml) this.readXml(this.xml, line);
    else if (this.text.read(line) || this.csv.read(line)) return;
    else if (OF_INTEREST.test(line)) return this.readLog(line);

    const gpu = unreachableIn(line);
    if (gpu) this.add({ key: 'gpu_missing', gpu, text: line });
    else if (SMI_FAILURE.test(line)) this.add({ key: 'nvidia_smi_failed', text: line });
    else if (line.startsWith('| NVIDIA-SMI ')) this.totals.tables++;
    else if (BOOT.test(line)) this.totals.boots++;
  }

  /** The findings in the order of their first lines, and whether the input broke off in the middle of XML. */
  end(): { findings: Found[]; isCutOff: boolean } {
    this.text.end();
    const findings = [...this.found.fatal.values(), ...this.found.others.values()].sort((a, b) => a.line - b.line);
    const place = ({ host, boot, finding }: Found): string => `${host} ${boot} ${finding.gpu}`;
    const verdicts = findings.filter(({ finding }) => finding.key === 'xid-154' && finding.action);
    const named = new Map(verdicts.map((verdict) => [place(verdict), verdict.finding.action]));
    return {
      findings: findings.map((one) => ({ ...one, finding: underDriver(one.finding, named.get(place(one))) })),
      isCutOff: this.hasBrokenXml || this.xml !== undefined,
    };
  }

  private readXml(xml: XmlOutput, line: string): void {
    xml.write(line);
    this.hasBrokenXml ||= xml.isRunaway;
    if (xml.isComplete || xml.isRunaway) this.xml = undefined;
  }

  private readLog(line: string): void {
    // journalctl indents a message's later lines, and names no host on them.
    const { text, isKernels, host = /^\s/.test(line) ? this.lastHost : undefined, time } = readSavedLine(line);
    this.lastHost = host;
    const counts = isKernels || this.settings.drills;
    const reader = counts ? this.readerOf(host) : new KernelReader();
    const finding = reader.read(text, this.totals.lines);
    if (!finding) return;
    if (counts) this.add(finding, { host, time, identity: reader.gpus.get(finding.gpu ?? '') });
    else this.totals.fromUserSpace++;
  }

  private readerOf(host: string | undefined): KernelReader {
    const reader = this.readers.get(host) ?? new KernelReader();
    if (this.readers.size >= MAX_HOSTS) this.readers.clear();
    if (!this.readers.has(host)) this.readers.set(structuredClone(host), reader);
    return reader;
  }

  private addGpu(gpu: GpuState): void {
    this.totals.gpus++;
    const identity = identityOf(gpu);
    if (gpu.isLost) this.add({ key: 'gpu_missing', gpu: gpu.address, text: 'GPU is lost' }, { identity });
    for (const { bad, ...finding } of observeGpu(gpu)) {
      if (!bad) continue;
      const { action } = rate(finding, this.settings.codes);
      const lasting = mustLast(finding, this.settings.codes);
      this.add(finding, { identity, ifLasting: action && lasting > 0 ? { action, lasting } : undefined });
    }
  }

  private add(seen: Finding, more: Pick<Found, 'host' | 'time' | 'identity' | 'ifLasting'> = {}): void {
    const finding = more.ifLasting ? seen : rate(seen, this.settings.codes);
    const found = (finding as Rated).action ? this.found.fatal : this.found.others;
    const key = `${more.host} ${faultKey(finding)}`;
    const { lines: line, boots: boot } = this.totals;
    const known = found.get(key);
    if (known) Object.assign(known, { count: known.count + 1, time: more.time, boot });
    else if (found.size >= MAX_FINDINGS) this.totals.leftOut++;
    // A copy, since a part of a string keeps the whole of it alive.
    else
      found.set(
        structuredClone(key),
        structuredClone({ ...more, finding: { ...finding, text: finding.text.slice(0, 2000) }, count: 1, line, boot }),
      );
  }
}
