import { z } from 'zod';
import { ROLES } from '../../core/roles.js';
import { fields, node, pastTime } from './fields.js';
import { operation } from './operation.js';
import { cutPage, pageOf, paging } from './paging.js';
import { time } from './views.js';

const whoami = operation({
  summary: 'Show who you are to Lazaret.',
  method: 'GET',
  path: '/whoami',
  role: 'viewer',
  input: fields({}),
  output: z.object({ name: z.string(), role: z.enum(ROLES), verified: z.boolean() }),
  run: ({ caller: { name, role = 'viewer', verified } }) => Promise.resolve({ name, role, verified }),
});

const auditEntry = z
  .object({
    at: time,
    by: z.string(),
    verified: z.boolean().describe('Whether a token proved the name.'),
    via: z.enum(['api', 'direct']),
    address: z.string().optional().describe('Where the request came from.'),
    action: z.string(),
    node: z.string().describe('Empty unless the order was about exactly one.'),
    nodes: z.array(z.string()),
    reason: z.string(),
    terms: z.record(z.string(), z.string()).describe("The order's other inputs."),
    outcome: z.enum(['begun', 'done', 'refused', 'failed']),
    error: z.string().optional(),
    count: z.int().optional().describe('For an entry that stands for a flood of refusals.'),
  })
  .meta({ id: 'AuditEntry' });

export type AuditEntry = z.output<typeof auditEntry>;

const listAudit = operation({
  summary: 'List orders and refusals, oldest first.',
  method: 'GET',
  path: '/audit',
  role: 'viewer',
  input: fields({ since: pastTime.prefault('7d'), node: node.optional(), ...paging }),
  output: pageOf(auditEntry),
  async run({ store }, { since, node, after, limit }) {
    const records = await store.audit.since(since, { node, after, limit: limit + 1 });
    const { items, next } = cutPage(records, ({ id }) => id, { limit });
    const entries = items.map(({ id, at, ...record }): AuditEntry => {
      const [only = ''] = record.nodes.length === 1 ? record.nodes : [];
      return { at: new Date(at).toISOString(), node: only, ...record };
    });
    return { items: entries, next };
  },
});

export const identityOperations = { whoami, listAudit };
