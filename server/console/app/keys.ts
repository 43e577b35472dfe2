import { useEffect, useRef } from 'preact/hooks';

const CHORD_MS = 1500;

/** Runs the action of a key, or of two such as `g f`, unless a field or a dialog has the keyboard. */
export function useKeys(actions: Record<string, () => void>): void {
  const current = useRef(actions);
  current.current = actions;
  useEffect(() => {
    let last = { key: '', at: 0 };
    function onKey(event: KeyboardEvent): void {
      const { key, timeStamp: at, target } = event;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (target instanceof Element && target.closest('input, select, dialog')) return;
      const chord = at - last.at < CHORD_MS ? current.current[`${last.key} ${key}`] : undefined;
      const action = chord ?? current.current[key];
      last = { key, at };
      if (!action) return;
      event.preventDefault();
      action();
    }
    document.addEventListener('keydown', onKey);
    return () => document.removeEventListener('keydown', onKey);
  }, []);
}

/** Moves the focus to the next row of the view that has a link or a button. */
export function focusRow(step: 1 | -1): void {
  const rows = [...document.querySelectorAll('main :is(tbody tr, .items > li):has(a, button:enabled)')];
  const index = rows.findIndex((row) => row.contains(document.activeElement));
  rows[index < 0 ? 0 : index + step]?.querySelector<HTMLElement>('a, button:enabled')?.focus();
}
