import type { HistoryEntry } from '../../core/history.js';

/** Changes that are still to be announced, by the revision of the document that made them. */
export type Announcements = Record<string, HistoryEntry[]>;

const ANNOUNCED: HistoryEntry['kind'][] = ['phase', 'outcome', 'breaker', 'incident'];

/** Fields to set in the same write as the change itself, so that no crash can come between the two. */
export function announcementFields(revision: number, entries: HistoryEntry[]): object {
  const news = entries.filter(({ kind }) => ANNOUNCED.includes(kind));
  return news.length > 0 ? { [`news.${revision}`]: news } : {};
}
