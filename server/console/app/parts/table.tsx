import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { numberText } from '../format.js';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `tight` is as narrow as its content, and `number` is aligned to the right. */
  kind?: 'tight' | 'number';
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  /** Keeps the focus on its row while others come and go. */
  keyOf: (row: Row) => string;
  atOnce?: number;
}

export function Table<Row>({ rows, columns, keyOf, atOnce = 100 }: TableProps<Row>): VNode {
  const [shown, setShown] = useState(atOnce);
  return (
    <>
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th class={kind}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td class={kind} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <More shown={shown} total={rows.length} onMore={() => setShown(shown + atOnce)} />
    </>
  );
}

export function More({ shown, total, onMore }: { shown: number; total: number; onMore?: () => void }): VNode | null {
  if (total <= shown) return null;
  return (
    <footer class="row">
      {numberText(shown)} of {numberText(total)}
      {onMore ? <button onClick={onMore}>Show more</button> : <span>A filter finds the others.</span>}
    </footer>
  );
}
