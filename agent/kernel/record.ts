/** A record of /dev/kmsg. */
export interface KernelRecord {
  sequence: number;
  /** Milliseconds since the boot. */
  uptime: number;
  /** User space can write records, but never with the kernel's facility. */
  isKernels: boolean;
  text: string;
}

const RECORD = /^(\d{1,4}),(\d{1,16}),(\d{1,18})(?:,[^;]*)?;(.*)/s;

export function readRecord(line: string): KernelRecord | undefined {
  const [, priority, sequence, microseconds, text] = RECORD.exec(line) ?? [];
  if (text === undefined) return undefined;
  return {
    sequence: Number(sequence),
    uptime: Number(microseconds) / 1000,
    isKernels: Number(priority) < 8,
    // A line break stays inside its message, so that quoted text cannot pose as a message of its own.
    text: text.replace(/\\x0[9ad]/g, ' ').trim(),
  };
}
