/**
 * Each save of a ledger has a new edition. One that only repeats known faults keeps the stem of the last, so that a
 * writer who leaves the faults alone need not lose the race against a node that repeats itself without pause.
 */
import { randomUUID } from 'node:crypto';
import { sameValue } from '../../core/equality.js';
import type { Ledger } from '../../core/ledger.js';
import { FORMAT, type Swap } from './documents.js';

/** The parts of a ledger that repeats change. */
const REPORTS = ['faults', 'clears', 'evidence'] as const;

export function nextEdition(repeating?: string): string {
  return repeating ? `${stemOf(repeating)}/${randomUUID()}` : randomUUID();
}

export function sameReports(a: Ledger, b: Ledger): boolean {
  return REPORTS.every((part) => sameValue(a[part], b[part]));
}

/** Writes all of `after` but its reports, if only repeats have been folded since `edition`. */
export function swapOverRepeats(edition: string, before: Ledger, after: Ledger, fields: object): Swap {
  const { faults, clears } = after;
  const parts = Object.keys({ ...before, ...after }).filter((part) => !REPORTS.some((one) => one === part));
  const values = parts.map((part): [string, unknown] => [`ledger.${part}`, after[part as keyof Ledger]]);
  const update = {
    $set: { ...fields, ...Object.fromEntries(values), format: FORMAT },
    $unset: Object.fromEntries(values.filter(([, value]) => value === undefined).map(([path]) => [path, true])),
    $inc: { revision: 1 },
    $setOnInsert: { 'ledger.faults': faults, 'ledger.clears': clears },
  };
  return { id: after.node, unchanged: { edition: { $regex: `^${stemOf(edition)}` } }, update };
}

export function stemOf(edition: string): string {
  return edition.replace(/\/.*/, '');
}
