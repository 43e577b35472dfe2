import { duration, fields, node, pastTime, text } from './fields.js';
import { knownNode } from './nodes.js';
import { operation } from './operation.js';
import { evidenceView, reportView } from './report-views.js';

const getReport = operation({
  summary: "Add up the fleet's reliability over a period.",
  method: 'GET',
  path: '/report',
  role: 'viewer',
  input: fields({
    since: pastTime.optional(),
    until: pastTime.optional(),
    by: text.default('node').describe('node, fault, action, or the key of a label.'),
    curedAfter: duration.optional(),
  }),
  output: reportView,
  async run({ store }, terms) {
    const { Reports } = await import('../reports.js');
    return new Reports(store).fleet(terms);
  },
});

const getEvidence = operation({
  summary: "Gather what a node's vendor asks for.",
  method: 'GET',
  path: '/nodes/{node}/evidence',
  role: 'viewer',
  input: fields({ node, since: pastTime.prefault('90d') }),
  output: evidenceView,
  async run(context, { node, since }) {
    const { Reports } = await import('../reports.js');
    const evidence = await new Reports(context.store).evidence(node, since);
    if (evidence.episodes.length + evidence.reports.length === 0) await knownNode(context, node);
    return evidence;
  },
});

export const reportOperations = { getReport, getEvidence };
