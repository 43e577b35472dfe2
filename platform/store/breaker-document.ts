import type { Books, Ticket } from '../../core/limits/breaker-state.js';

/** The books as they are stored. Tickets are filed by node, so that one node's can be read and written alone. */
export type FiledBooks = Omit<Books, 'tickets'> & { tickets: Record<string, Ticket[]> };

/** MongoDB searches the document anew for each field of an update, so many changes are quicker as one. */
const MAX_SINGLE_CHANGES = 200;

/** A dot would nest. No node name has an underscore. */
export function ticketsPath(node: string): string {
  return `books.tickets.${fieldFor(node)}`;
}

export function unfile(filed: FiledBooks): Books {
  return { ...filed, tickets: Object.values(filed.tickets).flat() };
}

/** The fields to set, by path; undefined removes one. What is the same object in both is not written. */
export function changedFields(before: Books | undefined, after: Books): [path: string, value: unknown][] {
  const nodes = before && changedNodes(before.tickets, after.tickets);
  if (!nodes || nodes.size > MAX_SINGLE_CHANGES) {
    return [['books', { ...after, tickets: Object.fromEntries(file(after.tickets)) }]];
  }
  const filed = file(after.tickets.filter(({ node }) => nodes.has(node)));
  const parts = (['trip', 'window', 'blindSince'] as const).filter((part) => before[part] !== after[part]);
  const recounted = JSON.stringify(before.usage) === JSON.stringify(after.usage) ? [] : (['usage'] as const);
  return [
    ...[...parts, ...recounted].map((part): [string, unknown] => [`books.${part}`, after[part]]),
    ...[...nodes].map((node): [string, unknown] => [ticketsPath(node), filed.get(fieldFor(node))]),
  ];
}

function changedNodes(before: Ticket[], after: Ticket[]): Set<string> {
  const gone = new Set(before);
  const added = after.filter((ticket) => !gone.delete(ticket));
  return new Set([...gone, ...added].map(({ node }) => node));
}

function file(tickets: Ticket[]): Map<string, Ticket[]> {
  const filed = new Map<string, Ticket[]>();
  for (const ticket of tickets) {
    const field = fieldFor(ticket.node);
    filed.set(field, [...(filed.get(field) ?? []), ticket]);
  }
  return filed;
}

function fieldFor(node: string): string {
  return node.replaceAll('.', '_');
}
