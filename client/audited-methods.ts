import { isNodeName } from '../core/selector.js';
import { clip } from '../core/text.js';
import type { Store } from '../platform/store/store.js';
import { audited } from './perform.js';

/** Has the library's own methods, which take their terms by position, go into the audit as operations do. */
export function withAudit<Target extends object>(
  target: Target,
  orders: (keyof Target & string)[],
  { store, by, ofNode = false }: { store: Store; by: string; ofNode?: boolean },
): Target {
  for (const action of orders) {
    const give = (target[action] as (...terms: unknown[]) => Promise<unknown>).bind(target);
    const method = (...terms: unknown[]): Promise<unknown> => {
      const [first] = terms;
      const nodes = ofNode && typeof first === 'string' && isNodeName(first) ? [first] : [];
      const given = { arguments: clip(JSON.stringify(terms), 1000) };
      const order = { by, verified: false, via: 'direct', action, nodes, reason: '', terms: given } as const;
      return audited(store, order, () => give(...terms), { warn: () => undefined });
    };
    Object.assign(target, { [action]: method });
  }
  return target;
}
