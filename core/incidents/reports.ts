import type { Episode } from '../ledger.js';
import { compareText } from '../text.js';
import type { Symptom } from './incident.js';

/** The parts of a ledger that the other nodes of its rack go by. */
export interface Reporter {
  node: string;
  hold?: { ticket: string };
  episode?: Pick<Episode, 'symptoms' | 'ending' | 'quarantinedAt' | 'stoodAside'>;
}

/** A symptom that stands. */
export interface Report extends Symptom {
  node: string;
  isMarked: boolean;
  /** It is on hold or opted out, so Lazaret will not repair it. */
  isAside?: true;
  /** Whether nothing but an incident holds the node back, so that its status can speak for one. */
  isFree: boolean;
}

/** By node. */
export function reportsOf(reporters: Reporter[]): Report[] {
  const reports = reporters.flatMap(({ node, hold, episode }) => {
    if (!episode?.symptoms || episode.ending) return [];
    const isMarked = episode.quarantinedAt !== undefined;
    const isAside = hold ? true : episode.stoodAside;
    const isFree = isMarked && !isAside;
    return episode.symptoms
      .filter(({ over }) => !over)
      .map((symptom) => ({ ...symptom, node, isMarked, isAside, isFree: isFree && !symptom.hasOtherFaults }));
  });
  return reports.sort((a, b) => compareText(a.node, b.node));
}
