/** Xid and SXid lines. A workload chooses the `name=` in them, so nothing that decides is read from there. */
import { PERSON, REBOOT, RESET } from '../../core/detection/code.js';
import type { Entity } from '../../core/event.js';
import { entity, gpuAddress, type Finding } from '../finding.js';

export const ADDRESS = '[\\da-f]{4,8}:[\\da-f]{2}:[\\da-f]{2}(?:\\.[0-7])?';

const XID = new RegExp(
  `^NVRM: ?Xid \\((?:PCI:)?(${ADDRESS})(?: GPU-I:(\\d+))?(?: GPU-CI:(\\d+))?\\): +(\\d{1,9})\\b,? *(.*)`,
  'is',
);
const PROCESS = /^pid='?([^',]*)'?, (?:name=(.*?)(?:, |$))?/s;
const SXID = new RegExp(`^(?:nvidia-nvswitch(\\d+): )?SXid \\(PCI:(${ADDRESS})\\): +(\\d{1,9})\\b,? *(.*)`, 'is');

const NVLINK_5 =
  /(\w{1,40}) +(Fatal|Nonfatal) +XC ?\d +i ?\d+ +Link +(-?\d+)(?: +\((0x[\da-f]{1,8})(?: +(0x[\da-f]{1,8}))?)?/i;
/** Link-down reasons that say Fatal, and for which NVIDIA's catalogue asks for nothing. */
const HARMLESS_LINK_EVENTS = [38, 40];

/** The statuses for which it asks for a reset, by unit, also where the line says Nonfatal. */
const RESET_STATUSES = new Map([
  ['SAW_MVB', [0x2, 0x10]],
  ['RLW_REMAP', [0x40, 0x80]],
  ['RLW_SRC_TRACK', [0x1, 0x10, 0x20]],
  ['RLW_RSPCOL', [0x2]],
  ['RLW_TAGSTATE', [0x2, 0x20000, 0x100000]],
  ['TLW_CTRL', [0x4]],
  ['TLW_RX', [0x4]],
  ['TLW_TX', [0x4]],
  ['NETIR', [0x0]],
  ['NETIR_MFDE_EVENT', [0x1, 0x4, 0x5, 0x7]],
  ['MSE_WATCHDOG', [0x0]],
]);

/** By the number in Xid 154. Its names change between drivers. */
const RECOVERY_ACTIONS = [undefined, RESET, REBOOT, PERSON, RESET, PERSON];

export function readXid(text: string): Finding | undefined {
  const [, address, gpuInstance, computeInstance, digits, rest = ''] = XID.exec(text) ?? [];
  if (!address) return undefined;
  const code = Number(digits);
  const [, pid = '', name] = PROCESS.exec(rest) ?? [];
  const more = particulars(code, rest);
  const metadata = {
    ...(/^\d+$/.test(pid) && { pid }),
    ...(name && name !== '<unknown>' && { process: name.slice(0, 100) }),
    ...(gpuInstance && { gpuInstance: String(Number(gpuInstance)) }),
    ...(computeInstance && { computeInstance: String(Number(computeInstance)) }),
    ...more.metadata,
  };
  return { key: `xid-${code}`, text, gpu: gpuAddress(address), ...more, metadata };
}

function particulars(code: number, text: string): Partial<Finding> {
  if (code === 13) {
    const [, gpc, tpc, sm] = /on \(GPC +(\d+), *TPC +(\d+)(?:, *SM +(\d+))?\)/.exec(text) ?? [];
    return { details: [...entity('GPC', gpc), ...entity('TPC', tpc), ...entity('SM', sm)] };
  }
  if (code === 45) {
    const [, causedBy] = / caused by previous Xid (\d+)$/.exec(text) ?? [];
    return causedBy ? { metadata: { causedBy } } : {};
  }
  if (code === 74) {
    const [, link, words] = /error detected on link (\d+) ?(?:\(([^)]*)\))?/.exec(text) ?? [];
    return { entities: entity('NVLINK', link), details: registers(words) };
  }
  if (code === 94 || code === 95) return /RST: (Yes, D-RST: \w+|No, D-RST: Yes)$/.test(text) ? { named: RESET } : {};
  if (code >= 144 && code <= 150) return nvlink5(text);
  if (code !== 154) return {};
  const [, to] = /GPU recovery action changed from .* to (0x[\da-f]+) \([^()]*\)\.?$/i.exec(text) ?? [];
  return Number(to) > 0 ? { named: RECOVERY_ACTIONS[Number(to)] ?? PERSON } : {};
}

/** In binary, as NVSentinel's history rules read them. */
function registers(words = ''): Entity[] {
  const values = words.match(/0x[\da-f]{1,8}/gi)?.slice(0, 7) ?? [];
  return values.flatMap((word, index) => entity(`REG${index}`, Number(word).toString(2).padStart(32, '0')));
}

function nvlink5(text: string): Partial<Finding> {
  const [, unit, severity = '', link, interrupt, status] = NVLINK_5.exec(text) ?? [];
  if (!unit) return {};
  const subCode = (Number(interrupt) >> 20) & 0x3f;
  const isHarmless = /^NETIR_LINK_(EVT|DOWN)$/.test(unit) && HARMLESS_LINK_EVENTS.includes(subCode);
  const isListed = RESET_STATUSES.get(unit)?.includes(Number(status));
  return {
    reads: isListed || (/^fatal/i.test(severity) && !isHarmless) ? RESET : 'NONE',
    entities: Number(link) >= 0 ? entity('NVLINK', String(Number(link))) : [],
    metadata: { unit, ...(interrupt && { subCode: String(subCode) }) },
  };
}

/** `isDetail` is set for the lines of registers that follow each error. */
export function readSxid(text: string): { finding: Finding; source: string; isDetail: boolean } | undefined {
  const [, index, address, digits, rest = ''] = SXID.exec(text) ?? [];
  if (!address) return undefined;
  const link = /^[\w-]+, Link (\d+)/.exec(rest)?.[1];
  const finding: Finding = {
    key: `sxid-${Number(digits)}`,
    text,
    entities: [
      ...entity('NVSWITCH', index),
      ...entity('PCI', address.toLowerCase()),
      ...entity('NVLINK', link && String(Number(link))),
    ],
    ...(/^Fatal\b/i.test(rest) && { reads: PERSON }),
  };
  return { finding, source: `${address} ${finding.key}`, isDetail: /^(Severity \d|Data \{)/.test(rest) };
}
