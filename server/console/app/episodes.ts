import type { Phase } from '../../../core/phases.js';

interface Entry {
  node: string;
  at: string;
  kind: string;
  episode?: number;
  phase?: Phase;
  outcome?: string;
}

/** An episode with its entries, or what happened between two. */
export interface Chapter<Of extends Entry> {
  episode?: number;
  outcome?: string;
  entries: Of[];
}

/** `entries` are oldest first. A fault is stored before its episode opens, and is told with it. */
export function chaptersOf<Of extends Entry>(entries: Of[]): Chapter<Of>[] {
  const chapters: Chapter<Of>[] = [];
  for (const entry of entries) {
    const { episode, outcome } = entry;
    let chapter = chapters.at(-1);
    if (episode !== undefined && chapter?.episode !== episode) {
      // Processes write their entries apart, so one can come after its episode's outcome.
      chapter = chapters.findLast((earlier) => earlier.episode === episode);
      if (!chapter) chapters.push((chapter = { episode, entries: takePrelude(chapters.at(-1)) }));
    } else if (!chapter || (episode === undefined && chapter.outcome)) {
      chapters.push((chapter = { entries: [] }));
    }
    chapter.entries.push(entry);
    chapter.outcome ??= outcome;
  }
  return chapters.filter((chapter) => chapter.entries.length > 0);
}

/** The node's own entries since its last clear, which are what opened the next episode. */
function takePrelude<Of extends Entry>(between: Chapter<Of> | undefined): Of[] {
  if (!between || between.episode !== undefined) return [];
  const { entries } = between;
  const cleared = entries.findLastIndex(({ kind }) => kind === 'clear');
  const start = entries.findIndex(({ node }, index) => index > cleared && node !== '');
  return start < 0 ? [] : entries.splice(start);
}

/** How long each of its phases lasted, in their order. */
export function phasesOf({ entries }: Chapter<Entry>, now: number): { phase: Phase; took: number }[] {
  const turns = entries.filter(({ phase, outcome }) => phase ?? outcome);
  return turns.flatMap(({ phase, at }, index) => {
    const next = turns[index + 1];
    return phase ? { phase, took: (next ? Date.parse(next.at) : now) - Date.parse(at) } : [];
  });
}
