import { columns, line, median, report, type Figures } from '../lab/figures.js';
import { OURS, type Entry, type Rival } from './entries.js';

/** Each contender's own figures, and then Lazaret beside each rival. */
export function tabulate(results: Map<Entry, Figures[]>, rivals: Rival[]) {
  const own = [...results].map(([{ contender }, runs]) => report({ title: contender.name, targets: {} }, runs));
  const present = rivals.filter((rival) => results.has(rival));
  return ['', ...own, ...present.map((rival) => compare(rival, results.get(OURS)!, results.get(rival)!))].join('\n');
}

/** Ratios are taken within each run. */
function compare({ contender, atMost }: Rival, ourRuns: Figures[], theirRuns: Figures[]) {
  const lines = Object.entries(atMost)
    .filter(([name]) => name in theirRuns[0]!)
    .map(([name, limit]) => {
      const [ours, theirs] = [ourRuns.map((run) => run[name]!), theirRuns.map((run) => run[name]!)];
      const ratios = ours.map((value, run) => value / theirs[run]!);
      return line(name, [median(ours), median(theirs)], ratios, limit === null ? undefined : { atMost: limit });
    });
  return [columns(`Lazaret against: ${contender.name}`, ['ours', 'theirs', 'ratio']), ...lines, ''].join('\n');
}
