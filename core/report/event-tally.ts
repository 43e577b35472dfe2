import { entityValues, type HealthEvent } from '../event.js';
import { millisecondsOf } from '../stamp.js';
import { clip, printable } from '../text.js';
import { realNumber } from './hardware.js';
import { faultName } from './record.js';

/** The reports of one fault on one device. */
export interface Tallied {
  fault: string;
  gpu?: string;
  pci?: string;
  serial?: string;
  chassisSerial?: string;
  isFatal: boolean;
  /** A report that sums up a flood counts for all its lines. */
  count: number;
  firstAt: number;
  lastAt: number;
  /** The first few that differ. */
  messages: { at: number; text: string }[];
}

const MOST = { faults: 200, messages: 5 };

/** Counts a node's reports, warnings too, in bounded memory. */
export class EventTally {
  private readonly faults = new Map<string, Tallied>();
  /** Reports of faults that found no room. */
  leftOut = 0;

  add(event: HealthEvent): void {
    if (event.isHealthy) return;
    const { checkName: check, errorCode, metadata, message, isFatal } = event;
    const at = millisecondsOf(event.generatedTimestamp);
    const [gpu, pci] = ['GPU_UUID', 'PCI'].map((type) => realNumber(entityValues(event, type)[0]));
    const count = /^[1-9]\d{0,8}$/.test(metadata.count ?? '') ? Number(metadata.count) : 1;
    const text = clip(printable(message), 1000);
    for (const code of errorCode.length > 0 ? errorCode : [undefined]) {
      const fault = clip(printable(faultName({ check, code })), 260);
      const known = this.find({ fault, gpu, pci, isFatal, count: 0, firstAt: at, lastAt: at, messages: [] });
      if (!known) continue;
      known.count += count;
      known.isFatal ||= isFatal;
      known.serial ??= realNumber(metadata.serial);
      known.chassisSerial ??= realNumber(metadata.chassis_serial);
      [known.firstAt, known.lastAt] = [Math.min(known.firstAt, at), Math.max(known.lastAt, at)];
      const isNew = text && !known.messages.some((one) => one.text === text);
      if (isNew && known.messages.length < MOST.messages) known.messages.push({ at, text });
    }
  }

  list(): Tallied[] {
    return [...this.faults.values()].sort((a, b) => Number(b.isFatal) - Number(a.isFatal) || b.count - a.count);
  }

  /** Warnings get half the room, so that no flood of them keeps a fatal fault out. */
  private find(blank: Tallied): Tallied | undefined {
    const key = JSON.stringify([blank.fault, blank.gpu, blank.pci]);
    if (!this.faults.has(key) && this.faults.size < MOST.faults / (blank.isFatal ? 1 : 2)) this.faults.set(key, blank);
    if (!this.faults.has(key)) this.leftOut++;
    return this.faults.get(key);
  }
}
