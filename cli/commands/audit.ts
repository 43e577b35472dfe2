import type { AuditEntry } from '../../client/operations/identity.js';
import { timeText } from '../../core/duration.js';
import { allPages } from '../../core/list-pages.js';
import { listSome } from '../../core/text.js';
import { nodeName, operatorCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { heading, print, type Cell } from '../output.js';

export default operatorCommand('audit', 'Show who gave which order, and what was refused.', 'audit --since 24h')
  .option('--since <time>', 'a time in RFC 3339, or a duration before now', text, '7d')
  .option('--node <node>', 'only orders for this node', nodeName)
  .action((options: OperatorOptions & { since: string; node?: string }) =>
    withOperations(options, async ({ listAudit }) => {
      const { since, node } = options;
      const entries = await allPages((page) => listAudit({ since, node, ...page }));
      const table = [heading('TIME', 'BY', 'ACTION', 'NODE', 'OUTCOME', 'REASON'), ...entries.map(rowOf)];
      print(options, entries, entries.length > 0 ? table : ['No order was given in that time.']);
    }),
  );

function rowOf({ at, by, verified, action, nodes, terms, outcome, count, reason, error }: AuditEntry): Cell[] {
  const given = Object.entries(terms).flatMap(([key, value]) => (key === 'nodes' ? [] : `${key}=${value}`));
  return [
    timeText(Date.parse(at)),
    verified ? by : `${by} (unverified)`,
    action,
    listSome(nodes, 2) || '-',
    { text: count ? `${count} ${outcome}` : outcome, colour: outcome === 'done' ? undefined : 'yellow' },
    [reason, given.length > 0 && `[${given.join(' ')}]`, error && `(${error})`].filter(Boolean).join(' '),
  ];
}
