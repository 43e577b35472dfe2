import width from 'fast-string-width';
import { styleText } from 'node:util';
import type { Config } from '../config/schema.js';
import type { Table } from '../core/report/tables.js';
import { printable } from '../core/text.js';
import type { CommonOptions } from './command.js';

export type Colour = 'red' | 'yellow' | 'green' | 'bold' | 'dim';

/** Text, which is made safe for a terminal when it is printed. */
export type Cell = string | { text: string; colour?: Colour };

/** Cells in neighbouring rows are aligned. A string is a line of its own. */
export type Line = string | Cell[];

export function print({ output }: Pick<CommonOptions, 'output'>, json: unknown, lines: Line[]): void {
  console.log(output === 'json' ? toJson(json) : render(lines));
}

export function warnOfSlips({ warnings }: Config): void {
  for (const { text } of warnings) console.error(`warning: ${text}`);
}

export function heading(...titles: string[]): Cell[] {
  return titles.map((text) => ({ text, colour: 'bold' }));
}

export function tableLines({ title, columns, rows, note }: Table): Line[] {
  return ['', title, heading(...columns), ...rows, ...(note ? [note] : [])];
}

export function render(lines: Line[]): string {
  const blocks: Cell[][][] = [];
  lines.forEach((line, index) => {
    if (typeof line === 'string') blocks.push([[line]]);
    else if (Array.isArray(lines[index - 1])) blocks.at(-1)?.push(line);
    else blocks.push([line]);
  });
  return blocks.flatMap((rows) => align(rows.map((row) => row.map(paint)))).join('\n');
}

/** JSON escapes only some of the characters that drive a terminal. */
export function toJson(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function paint(cell: Cell): string {
  const { text, colour } = typeof cell === 'string' ? { text: cell, colour: undefined } : cell;
  const colourful = process.stdout.isTTY && process.stdout.hasColors();
  return colour && colourful ? styleText(colour, printable(text)) : printable(text);
}

function align(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, width(cell))));
  return rows.map((row) =>
    row
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - width(cell)))
      .join('  ')
      .trimEnd(),
  );
}
