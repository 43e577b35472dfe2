import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useLocation } from 'wouter-preact';
import { useFleet } from '../fleet.js';
import { Dialog } from '../parts/dialog.js';
import { nodeHref } from '../parts/layout.js';
import { PhaseBadge } from '../parts/phase.js';

const SHOWN = 8;

/** Any name can be opened, since a node that has left the cluster still has a past. */
export function Finder({ onClose }: { onClose: () => void }): VNode {
  const [, navigate] = useLocation();
  const { map, open, lookOf } = useFleet();
  const [{ written, index }, setSearch] = useState({ written: '', index: 0 });
  const sought = written.trim().toLowerCase();
  const names = new Set([...open.keys(), ...(map.data?.groups.flatMap(({ nodes }) => nodes) ?? [])]);
  const others = [...names].filter((name) => name !== sought && name.includes(sought));
  const matches = [...(names.has(sought) ? [sought] : []), ...others].slice(0, SHOWN);

  function go(node: string): void {
    onClose();
    navigate(nodeHref(node));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const chosen = matches[index] ?? sought;
    if (step !== 0) setSearch({ written, index: Math.max(0, Math.min(index + step, matches.length - 1)) });
    else if (chosen) go(chosen);
  }

  return (
    <Dialog title="Find a node" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Name"
        aria-expanded
        aria-controls="matches"
        aria-activedescendant={`match-${index}`}
        placeholder="Part of its name"
        autocapitalize="off"
        value={written}
        onInput={({ currentTarget }) => setSearch({ written: currentTarget.value, index: 0 })}
        onKeyDown={onKeyDown}
      />
      <ul id="matches" class="matches" role="listbox">
        {matches.map((node, place) => (
          <li id={`match-${place}`} role="option" aria-selected={place === index} onClick={() => go(node)}>
            <strong>{node}</strong>
            <PhaseBadge phase={lookOf(node)} />
          </li>
        ))}
      </ul>
      {sought && matches.length === 0 && <p class="muted">No node has such a name now. Enter looks for its past.</p>}
    </Dialog>
  );
}
