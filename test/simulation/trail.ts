import { changesBetween } from '../../core/history.js';
import { isOurs, type Broken, type Witness } from './witness.js';

const LINES_SHOWN = 100;
const FLEET_WIDE = /^move: (pause|silence|dryRun|restartDatabase)/;
const DEED = /\(begun |outcome: /;

/** Writes down and counts what Lazaret does, for whoever has to understand a failed run. */
export function keepTrail(
  witness: Witness,
  counts: Record<'quarantines' | 'evictions' | 'repairs' | 'planned' | 'trips', number>,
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
    if (effect && witness.ledger(node).planned?.handover) counts.planned++;
    witness.note(node, `${action} ${name} arrives ${begun(since)}`);
  });
  database.on('ledger', (before, after) => {
    const changes = changesBetween(before.ledger, after.ledger, witness.now);
    for (const { node, kind, text } of changes) witness.note(node, `  ledger ${after.revision}, ${kind}: ${text}`);
  });
  database.on('breaker', (before, { trip }) => {
    if (trip?.at === before?.trip?.at) return;
    if (trip) counts.trips++;
    witness.note('', trip ? 'the breaker trips' : 'the breaker is reset');
  });
}

/** The last of what happened to the node, and to the whole fleet. For a limit, what was done to others counts too. */
export function trailOf({ trail }: Witness, { node, promise }: Broken): string {
  const lines = trail.filter(
    (line) => line.node === node || !line.node || FLEET_WIDE.test(line.text) || (promise === 6 && DEED.test(line.text)),
  );
  const shown = lines.slice(-LINES_SHOWN);
  return shown
    .map(({ at, node, text }) => `${new Date(at).toISOString().slice(11, 23)} ${node.padEnd(2)} ${text}`)
    .join('\n');
}
