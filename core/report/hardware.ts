/** How hardware is known again, under another Node or another name. */
import type { Node } from '../kubernetes.js';
import { clip, printable } from '../text.js';
import type { Machine, RecordedFault } from './record.js';

/** What firmware and drivers say when they have no number. Machines that share one of these are not the same. */
const PLACEHOLDER =
  /^(\[?n\/?a\]?|none|unknown|not .*|default.string|to.be.filled.*|(gpu-)?[0f-]*|0?123456789|03000200-0400-0500-0006-000700080009)$/i;

export function realNumber(written = ''): string | undefined {
  const number = clip(printable(written).trim(), 128);
  return PLACEHOLDER.test(number) ? undefined : number;
}

export function machineOf({ metadata, spec, status }: Node, serialKey?: string): Machine {
  const [, serial] =
    Object.entries({ ...metadata.annotations, ...metadata.labels }).find(([key]) => key === serialKey) ?? [];
  return {
    uid: metadata.uid,
    serial: realNumber(serial),
    systemUuid: realNumber(status?.nodeInfo?.systemUUID)?.toLowerCase(),
    providerId: spec.providerID,
  };
}

/** The Node's UID is always among them, and its name never: a replacement under the same name starts afresh. */
export function machineKeys({ uid, serial, systemUuid }: Machine): string[] {
  return keys({ node: uid, serial, system: systemUuid });
}

/** The best number that both have decides. A tray can be swapped under a Node that stays. */
export function isSameMachine(a: Machine, b: Machine): boolean {
  const number = (['serial', 'systemUuid'] as const).find((field) => a[field] && b[field]) ?? 'uid';
  return a[number] === b[number];
}

/** The most lasting of them. */
export function machineKey({ uid, serial, systemUuid }: Machine): string {
  return systemUuid ?? serial ?? uid;
}

/** The boards that have a fault. A node is kept out only by these, since a monitor's UUIDs may be made up. */
export function serialKeys(faults: Pick<RecordedFault, 'serial'>[]): string[] {
  return faults.flatMap(({ serial }) => gpuKeys({ serial }));
}

function gpuKeys({ gpu, serial }: Pick<RecordedFault, 'gpu' | 'serial'>): string[] {
  return keys({ gpu, board: serial });
}

/** The machine, and each GPU that has a fault. A GPU's past follows it into another machine. */
export function hardwareOf(machine: Machine, faults: Pick<RecordedFault, 'gpu' | 'serial'>[]): string[] {
  return [...new Set([...machineKeys(machine), ...faults.flatMap(gpuKeys)])];
}

function keys(numbers: Record<string, string | undefined>): string[] {
  return Object.entries(numbers).flatMap(([kind, number]) => (number ? [`${kind}:${number}`] : []));
}
