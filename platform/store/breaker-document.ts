import type { BreakerState, Permit } from '../../core/limits/breaker-state.js';

/** The breaker's state as it is stored. Permits are filed by node, so that one node's can be read and written alone. */
export type FiledState = Omit<BreakerState, 'tickets'> & { tickets: Record<string, Permit[]> };

/** MongoDB searches the document anew for each field of an update, so many changes are quicker as one. */
const MAX_SINGLE_CHANGES = 200;

/** A dot would nest. No node name has an underscore. */
export function permitsPath(node: string): string {
  return `books.tickets.${fieldFor(node)}`;
}

export function unfile({ tickets, ...rest }: FiledState): BreakerState {
  return { ...rest, permits: Object.values(tickets).flat() };
}

/** The fields to set, by path; undefined removes one. What is the same object in both is not written. */
export function changedFields(before: BreakerState | undefined, after: BreakerState): [path: string, value: unknown][] {
  const nodes = before && changedNodes(before.permits, after.permits);
  if (!nodes || nodes.size > MAX_SINGLE_CHANGES) {
    const { permits, ...rest } = after;
    return [['books', { ...rest, tickets: Object.fromEntries(file(permits)) }]];
  }
  const filed = file(after.permits.filter(({ node }) => nodes.has(node)));
  const parts = (['trip', 'window', 'blindSince', 'obeyed'] as const).filter((part) => before[part] !== after[part]);
  const recounted = JSON.stringify(before.usage) === JSON.stringify(after.usage) ? [] : (['usage'] as const);
  return [
    ...[...parts, ...recounted].map((part): [string, unknown] => [`books.${part}`, after[part]]),
    ...[...nodes].map((node): [string, unknown] => [permitsPath(node), filed.get(fieldFor(node))]),
  ];
}

function changedNodes(before: Permit[], after: Permit[]): Set<string> {
  const gone = new Set(before);
  const added = after.filter((permit) => !gone.delete(permit));
  return new Set([...gone, ...added].map(({ node }) => node));
}

function file(permits: Permit[]): Map<string, Permit[]> {
  const filed = new Map<string, Permit[]>();
  for (const permit of permits) {
    const field = fieldFor(permit.node);
    filed.set(field, [...(filed.get(field) ?? []), permit]);
  }
  return filed;
}

function fieldFor(node: string): string {
  return node.replaceAll('.', '_');
}
