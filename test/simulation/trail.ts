import { changesBetween } from '../../core/history.js';
import { isOurs, type Witness } from './witness.js';

const LINES_SHOWN = 60;

/** Writes down and counts what Lazaret does, for whoever has to understand a failed run. */
export function keepTrail(
  witness: Witness,
  counts: Record<'quarantines' | 'evictions' | 'repairs' | 'trips', number>,
): void {
  const { cluster, database } = witness.world;
  const begun = (since: number) => `(begun ${witness.now - since} ms ago)`;
  cluster.on('patched', (before, after, since) => {
    if (!isOurs(before)) counts.quarantines++;
    witness.note(
      after.metadata.name,
      `${isOurs(after) ? 'marked' : 'unmarked'} ${JSON.stringify(after.spec)} ${begun(since)}`,
    );
  });
  cluster.on('podRemoved', ({ metadata, spec }, since) => {
    counts.evictions++;
    witness.note(spec.nodeName ?? '', `pod ${metadata.name} removed ${begun(since)}`);
  });
  cluster.on('requested', ({ node, action, name, effect }, since) => {
    if (effect) counts.repairs++;
    witness.note(node, `${action} ${name} arrives ${begun(since)}`);
  });
  database.on('ledger', (before, after) => {
    const changes = changesBetween(before.ledger, after.ledger, witness.now);
    for (const { node, kind, text } of changes) witness.note(node, `  ledger ${after.revision}, ${kind}: ${text}`);
  });
  database.on('books', (before, { trip }) => {
    if (trip?.at === before?.trip?.at) return;
    if (trip) counts.trips++;
    witness.note('', trip ? 'the breaker trips' : 'the breaker is reset');
  });
}

/** The last of what happened to a node, and to the whole fleet. */
export function trailOf({ trail }: Witness, node: string): string {
  const concerns = (line: (typeof trail)[number]) =>
    line.node === node || line.node === '' || /^move: (pause|silence|dryRun|restartDatabase)/.test(line.text);
  const lines = trail.filter(concerns).slice(-LINES_SHOWN);
  return lines.map(({ at, text }) => `${new Date(at).toISOString().slice(11, 23)} ${text}`).join('\n');
}
