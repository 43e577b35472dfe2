import { closeSync, constants, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { messageOf } from '../../core/text.js';
import { Lines } from '../lines.js';
import { readRecord, type KernelRecord } from './record.js';

/** So that a flood which never pauses leaves time to send what it brought. */
const READS_AT_ONCE = 2000;

const HINTS: Record<string, string> = {
  EPERM: '; that takes root with CAP_SYSLOG, and in a container access to the device',
  EACCES: '; that takes root',
};

/**
 * /dev/kmsg, or a file or FIFO in its format. It never blocks: Node.js cannot wait on such a device, and a read that
 * waits in its thread pool would keep the process from exiting.
 */
export class Kmsg {
  private readonly descriptor: number;
  private readonly buffer = Buffer.allocUnsafe(16_384);
  private readonly decoder = new StringDecoder();
  private readonly lines = new Lines();
  private hasWarned = false;

  constructor(
    private readonly path: string,
    private readonly warn: (problem: string) => void,
  ) {
    try {
      this.descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    } catch (error) {
      throw this.failure(error);
    }
  }

  /** Hands over the records that have come since the last call. Returns whether more may be waiting. */
  read(take: (record: KernelRecord) => void): boolean {
    for (let reads = 0; reads < READS_AT_ONCE; reads++) {
      const size = this.readOnce();
      if (size === 0) return false;
      this.parse(this.lines.add(this.decoder.write(this.buffer.subarray(0, size))), take);
    }
    return true;
  }

  /** A file's last record may lack its line break. */
  readRest(take: (record: KernelRecord) => void): void {
    this.parse(this.lines.end(), take);
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private readOnce(): number {
    // Nearly every read ends in EAGAIN, and the stack trace is most of what that costs.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      return readSync(this.descriptor, this.buffer);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'EAGAIN') return 0;
      if (code !== 'EPIPE') throw this.failure(error);
      this.warn('the kernel overwrote records before they were read');
      return this.readOnce();
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  }

  private parse(lines: string[], take: (record: KernelRecord) => void): void {
    // Lines that start with a space name the record's device.
    for (const line of lines.filter((text) => /^[^ ]/.test(text))) {
      const record = readRecord(line.replace(/^\ufeff/, ''));
      if (record) take(record);
      else if (!this.hasWarned) {
        this.hasWarned = true;
        this.warn(`${this.path} has lines that are no records of /dev/kmsg; lazaret scan reads saved logs`);
      }
    }
  }

  private failure(error: unknown): Error {
    const hint = HINTS[(error as NodeJS.ErrnoException).code ?? ''] ?? '';
    return new Error(`cannot read the kernel log ${this.path} (--kmsg): ${messageOf(error)}${hint}`, { cause: error });
  }
}
