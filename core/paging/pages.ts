/** What one receiver has been told, and what it is to be told next. */
import type { Need } from './needs.js';

/** A page waits until no other node has come to the same need for this long, and ends only after this long. */
const QUIET_MS = 5000;
const LONGEST_GATHERING_MS = 30_000;
const STORM_NODES = 5;
/** Needs further apart than this are not one storm. */
const STORM_GAP_MS = 10 * 60_000;

export interface Page extends Need {
  openedAt: number;
  /** Of a storm: when a node last joined it. */
  grewAt?: number;
  /** Set before the first call, since one that gets no answer may have arrived. */
  tried?: true;
  /** The gist that the receiver is known to have. */
  told?: string;
  endedAt?: number;
}

export interface Message {
  action: 'trigger' | 'resolve';
  page: Page;
}

/** Brings the pages in line with the needs. One that ends before it was tried is never heard of. */
export function planPages(before: Page[], needs: Need[], now: number): Page[] {
  const unclaimed = new Map(needs.map((need) => [need.key, need]));
  const claim = (key: string, gist?: string): Need | undefined => {
    const need = unclaimed.get(key);
    if (!need || need.gist !== (gist ?? need.gist)) return undefined;
    unclaimed.delete(key);
    return need;
  };
  const kept = before.flatMap((page): Page[] => {
    const members = isStorm(page) ? (page.nodes ?? []).flatMap((node) => claim(`node/${node}`, page.gist) ?? []) : [];
    const need = isStorm(page) ? stormNeed(page.key, members) : claim(page.key);
    if (need) return [{ ...updated(page, need), endedAt: undefined }];
    return page.tried ? [{ ...page, endedAt: page.endedAt ?? now }] : [];
  });
  const added = [...unclaimed.values()].map((need): Page => ({ ...need, openedAt: now }));
  const pages = [...kept, ...added];
  const gists = new Set(pages.filter(mayJoinStorm).map(({ gist }) => gist));
  return [...gists].reduce((merged, gist) => mergeStorm(merged, gist, now), pages);
}

/** A storm's resolution goes by the title under which it was told. */
function updated(page: Page, need: Need): Page {
  return { ...page, ...need, title: isStorm(page) && page.tried ? page.title : need.title };
}

function isStorm({ grewAt }: Page): boolean {
  return grewAt !== undefined;
}

function mayJoinStorm({ node, tried }: Page): boolean {
  return node !== undefined && !tried;
}

function mergeStorm(pages: Page[], gist: string, now: number): Page[] {
  const alike = pages.filter((page) => page.gist === gist && page.endedAt === undefined);
  const joining = new Set(alike.filter(mayJoinStorm));
  const raging = alike.find(({ grewAt = -Infinity }) => now - grewAt < STORM_GAP_MS);
  const recent = alike.filter((page) => joining.has(page) || (page.node && now - page.openedAt < STORM_GAP_MS));
  if (!raging && recent.length < STORM_NODES) return pages;

  const need = stormNeed(raging?.key ?? `storm/${gist}/${now}`, [...joining], raging?.nodes);
  const openedAt = raging?.openedAt ?? Math.min(...[...joining].map((page) => page.openedAt));
  const others = pages.filter((page) => page !== raging && !joining.has(page));
  return need ? [...others, { ...(raging ? updated(raging, need) : need), openedAt, grewAt: now }] : pages;
}

/** The first node stands for all. */
function stormNeed(key: string, members: Need[], others: string[] = []): Need | undefined {
  const [first] = members;
  if (!first) return undefined;
  const { gist, severity, node, cause, remedy } = first;
  const nodes = [...others, ...members.flatMap((member) => member.node ?? [])];
  const state = severity === 'error' ? 'in need of a person' : gist;
  // One that comes slowly is told early, and its first few have pages of their own.
  const title = `A storm: ${Math.max(nodes.length, STORM_NODES)} or more nodes ${state}`;
  return { key, gist, severity, title, cause: `${node}, like the others, is ${cause}`, remedy, nodes };
}

/** Those that are due, the gravest first, and resolutions last. */
export function dueMessages(pages: Page[], now: number): Message[] {
  const lastJoined = new Map<string, number>();
  for (const { gist, grewAt, openedAt } of pages)
    lastJoined.set(gist, Math.max(lastJoined.get(gist) ?? 0, grewAt ?? openedAt));
  const isGathered = ({ gist, openedAt }: Page): boolean =>
    now - (lastJoined.get(gist) ?? 0) >= QUIET_MS || now - openedAt >= LONGEST_GATHERING_MS;
  const untold = pages.filter((page) => page.endedAt === undefined && page.told !== page.gist && isGathered(page));
  const triggers = ['critical', 'error', 'warning'].flatMap((grade) =>
    untold.filter(({ severity }) => severity === grade),
  );
  const ended = pages.filter(({ endedAt = Infinity }) => now - endedAt >= QUIET_MS);
  return [
    ...triggers.map((page): Message => ({ action: 'trigger', page })),
    ...ended.map((page): Message => ({ action: 'resolve', page })),
  ];
}

/** To be stored before the call. A resolution that gets no answer may have arrived, so a need that returns is told anew. */
export function beforeSending(pages: Page[], { page: { key } }: Message): Page[] {
  return pages.map((page) => (page.key === key ? { ...page, tried: true, told: undefined } : page));
}

export function afterSending(pages: Page[], { action, page: { key, gist } }: Message): Page[] {
  if (action === 'resolve') return pages.filter((page) => page.key !== key);
  return pages.map((page) => (page.key === key ? { ...page, told: gist } : page));
}
