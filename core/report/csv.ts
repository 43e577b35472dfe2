import { printable } from '../text.js';
import type { Report } from './report.js';

const FIGURES = ['episodes', 'failures', 'repairs', 'nodeHoursLost', 'gpuHoursLost'] as const;

/** What a spreadsheet would run as a formula, or turn into a number, a date or a truth value. */
const NOT_TEXT = /^\s*([=+\-@＝＋－＠]|[\d.][\d.,:/e%\s-]*$|(true|false)$)/i;

/** The report's rows, by RFC 4180. */
export function rowsAsCsv({ by, rows }: Report): string {
  const lines = rows.map((row) => [textCell(row.name), ...FIGURES.map((name) => row[name])]);
  return [[textCell(by), ...FIGURES], ...lines].map((cells) => `${cells.join(',')}\r\n`).join('');
}

function textCell(written: string): string {
  // Where the list separator is a semicolon, a spreadsheet begins a cell after each.
  const text = printable(written).replace(/;(?=[\s"]*[=+\-@])/g, ";'");
  const kept = NOT_TEXT.test(text) ? `'${text}` : text;
  return /[",;]/.test(kept) ? `"${kept.replaceAll('"', '""')}"` : kept;
}
