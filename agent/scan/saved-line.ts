/** Takes off what dmesg, journalctl, syslog and their like put before a kernel message. */
import { isNodeName } from '../../core/selector.js';
import { readRecord } from '../kernel/record.js';

export interface SavedLine {
  text: string;
  /** False if the line itself says that user space wrote it. */
  isKernels: boolean;
  host?: string;
  /** In milliseconds, if the line has a date with a zone. */
  time?: number;
}

// eslint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[\d;]*m/g;
const ISO_TIME = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(Z|UTC|[+-]\d\d:?\d\d)/;
/** As `pdsh`, `clush` and `grep` put a host, a file or a line's number first. */
const ORIGIN = /^(?!NVRM|kernel:|\d{4}-\d\d-)([\w./-]+)(?::\d+)?: ?(?=\[[^\]]*\d\]|\d{4}-|[A-Z][a-z]{2} +\d)/;
/** The kernel's tag in syslog's old and new forms, after the host if there is one; and Talos's. */
const KERNEL_TAG = /(?:^|\s)(?:([\w.-]+) )?(?:kern\.\w+ )?(?:kernel(?:\[0\])?:|kernel - - -)\s|\bkern: +\w+: /;
/** A date as only syslog and journalctl write it, a host, and a program. dmesg's dates are followed by the message. */
const PROGRAM_TAG =
  /^(?:\S+ +\d+ [\d:.]{8,}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)|\w+ [\d-]+ [\d:]+ \w+) \S+ [^\s:]+: |^(?:\[[\d. ]+\]|[\d.]+) \S+ \S+\[\d+\]: /;
const USER_FACILITY =
  /^(?:(?:user|mail|daemon|auth|syslog|lpr|news|uucp|cron|authpriv|ftp|local\d) *:|<(?:[89]|\d\d+)>)/;
/** Seconds since the boot, a date in any language, a delta, a caller's ID. Each has a digit, unlike `[Hardware Error]`. */
const BRACKETS = '\\[[^\\]\\d]{0,20}\\d[^\\]]{0,60}\\]:?';
const LEVEL = '(?:[a-z\\d]{1,8} *:)?(?:emerg|alert|crit|err|warn|notice|info|debug) *:|kern +:|<\\d+>';
const PREFIXES = new RegExp(`^(?:\\s*(?:${BRACKETS}|${LEVEL}|${ISO_TIME.source}|MESSAGE=)){0,6}\\s*`);
const REPEATED = /^message repeated \d+ times: \[ ?(.*)\]$/;
const HEAD = 300;

export function readSavedLine(written: string): SavedLine {
  const line = written.replace(COLOUR, '').trim();
  const structured = readRecord(line) ?? fromJson(line);
  if (structured) return structured;

  const origin = ORIGIN.exec(line.slice(0, HEAD));
  const rest = line.slice(origin?.[0].length);
  const head = rest.slice(0, HEAD);
  const time = timeIn(head.slice(0, 80));
  const [kernel, program] = [KERNEL_TAG.exec(head), PROGRAM_TAG.exec(head)];
  // A program's line may quote the kernel's, tag and all.
  if (kernel && !(program && program[0].length <= kernel.index + 1)) {
    const text = messageIn(rest.slice(kernel.index + kernel[0].length));
    return { text, isKernels: true, time, host: hostOf(kernel[1] ?? origin?.[1]) };
  }
  const text = messageIn(rest.slice(program?.[0].length));
  return {
    // Whatever else stands before the driver's own words, as in a line that was pasted.
    text: text.slice(Math.max(0, text.search(/NVRM: |nvidia-nvswitch\d+: SXid/))),
    isKernels: !program && !USER_FACILITY.test(head),
    time,
    host: hostOf(origin?.[1]),
  };
}

/** rsyslog and dmesg each have a way to write a line break. */
function messageIn(text: string): string {
  return text
    .replace(REPEATED, '$1')
    .replace(PREFIXES, '')
    .replace(/#01[12]|\\x0[9a]/g, ' ');
}

/** An entry of `journalctl -o json`, or the line of `dmesg --json` that has the message. */
function fromJson(line: string): SavedLine | undefined {
  if (!/^(\{\s*"|"(msg|MESSAGE)" ?: )/.test(line)) return undefined;
  try {
    const entry = JSON.parse(line.startsWith('{') ? line : `{${line.replace(/,$/, '')}}`) as Record<string, unknown>;
    const { MESSAGE, msg = MESSAGE, _TRANSPORT = 'kernel', SYSLOG_FACILITY = '0', _HOSTNAME } = entry;
    const time = Number(entry.__REALTIME_TIMESTAMP) / 1000;
    if (typeof msg !== 'string') return undefined;
    const isKernels = _TRANSPORT === 'kernel' && SYSLOG_FACILITY === '0';
    return { text: msg.replaceAll('\n', ' '), isKernels, host: hostOf(_HOSTNAME), time: plausible(time) };
  } catch {
    return undefined;
  }
}

function timeIn(text: string): number | undefined {
  const [, date, clock, fraction = '', zone = ''] = ISO_TIME.exec(text) ?? [];
  if (!date) return undefined;
  const offset = zone.replace('UTC', 'Z').replace(/(\d\d)(\d\d)/, '$1:$2');
  return plausible(Date.parse(`${date}T${clock}.${fraction.padEnd(3, '0').slice(0, 3)}${offset}`));
}

function plausible(time: number): number | undefined {
  return time > 0 && time < Date.UTC(9999, 0) ? time : undefined;
}

/** Neither a file of grep's, nor the number of a line. */
function hostOf(word: unknown): string | undefined {
  const name = typeof word === 'string' ? word.toLowerCase() : '';
  return isNodeName(name) && !/^\d+(\.\d+)?$|\.(log|txt|out)(\.\d+)?$|^kern\./.test(name) ? name : undefined;
}
