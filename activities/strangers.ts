/** Faults for names that no Node has. A sender can make up thousands, so none may cost a workflow or a call. */
import { NO_SUCH_NODE } from '../core/faults/history.js';
import { trackMachine } from '../core/observe.js';
import type { Stored, Urgent } from '../platform/store/ledgers.js';
import type { Context } from './context.js';

/** Real nodes wait for the pass that does this, and MongoDB rewrites each ledger whole. */
const AT_ONCE = { names: 2000, bytes: 2_000_000 };

/**
 * Sets aside those that the Node cache lacks, if it is current, and returns whether there were any. The Nodes of `notFound` have
 * been asked for after these were read, so their faults are dropped too.
 */
export async function setAside({ store, nodes }: Context, urgent: Urgent[], notFound: Stored[]): Promise<boolean> {
  const isStranger = (name: string): boolean => nodes.fresh && !nodes.objects.has(name);
  const strangers = new Set<string>();
  let bytes = 0;
  for (const one of urgent.filter(({ node }) => isStranger(node))) {
    if (strangers.size === AT_ONCE.names || bytes >= AT_ONCE.bytes) break;
    strangers.add(one.node);
    bytes += one.bytes;
  }
  if (strangers.size === 0) return false;

  const now = Date.now();
  const dropped = new Map(
    notFound
      .filter(({ ledger }) => strangers.has(ledger.node) && !ledger.hold && !ledger.planned)
      .map((one) => [one.ledger.node, one]),
  );
  await Promise.allSettled(
    [...dropped.values()].map((stored) =>
      store.ledgers.save(stored, trackMachine({ ledger: stored.ledger, node: undefined, now }), { repeatable: true }),
    ),
  );
  await store.absent.setAside([...strangers]);
  const unasked = [...strangers].filter((node) => !dropped.has(node));
  store.history.addSoon(unasked.map((node) => ({ node, at: now, kind: 'dropped', text: NO_SUCH_NODE })));
  // The watch may have told of one meanwhile, and found it still waiting for the pass.
  await store.wakes.add(
    [...strangers].filter((name) => !isStranger(name)),
    'the Node has appeared',
  );
  return true;
}
