/** The parts of a page with no script and nothing to fetch. Each takes text, and returns HTML. */
import type { Table } from './tables.js';

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 950px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: 0 } h2 { font-size: 1.1rem; margin: 1.5rem 0 .3rem } p { color: #59636e; margin: .3rem 0 }
.caveat { color: #7d4e00; background: #fff8c5; padding: .3rem .6rem }
table { border-collapse: collapse; width: 100% } th, td { border-top: 1px solid #d1d9e0; padding: .3rem .8rem .3rem 0; text-align: left }
th { font-weight: normal; overflow-wrap: anywhere } thead th { border: 0; color: #59636e; overflow-wrap: normal } .wide { overflow-x: auto }
.figure { text-align: right; font-variant-numeric: tabular-nums } td.figure { white-space: nowrap } .totals .figure { font-weight: 600; padding-right: 2rem }
text { font-size: 12px; fill: #59636e } .grid { stroke: #e5e9ed }
path { fill: none; stroke: currentColor } path.area, rect { fill: currentColor; stroke: none } path.mark { stroke-dasharray: 4 3 }
.key { margin-left: 1rem }`;

export function page(title: string, heading: string, parts: string[]): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${escape(title)}</title>
<style>${STYLE}</style>
<h1>${escape(heading)}</h1>
${parts.join('\n')}
</html>
`;
}

export function paragraph(text: string): string {
  return `<p>${escape(text)}</p>`;
}

export function caveat(text: string): string {
  return `<p class="caveat">${escape(text)}</p>`;
}

export function subheading(text: string): string {
  return `<h2>${escape(text)}</h2>`;
}

/** Each row is a name, a figure and a remark. */
export function totalsTable(rows: string[][]): string {
  const lines = rows.map(
    ([name = '', value = '', remark = '']) =>
      `<tr><th>${escape(name)}</th><td class="figure">${escape(value)}</td><td>${escape(remark)}</td></tr>`,
  );
  return `<table class="totals">\n${lines.join('\n')}\n</table>`;
}

export function table({ title, columns, names, rows, note }: Table): string {
  const line = (cells: string[], tag: string): string =>
    `<tr>${cells.map((cell, column) => (column < names ? `<th>${escape(cell)}</th>` : `<${tag} class="figure">${escape(cell)}</${tag}>`)).join('')}</tr>`;
  return [
    subheading(title),
    `<div class="wide"><table>\n<thead>${line(columns, 'th')}</thead>`,
    ...rows.map((row) => line(row, 'td')),
    '</table></div>',
    ...(note ? [paragraph(note)] : []),
  ].join('\n');
}

export function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
