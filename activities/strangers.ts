/** Faults for names that no Node has. A sender can make up thousands, so none may cost a workflow or a call. */
import { NO_SUCH_NODE } from '../core/faults/history.js';
import { trackMachine } from '../core/observe.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Context } from './context.js';

const AT_ONCE = 2000;

/**
 * Sets aside those that the Node cache lacks, if it is current, and returns their names. The Nodes of `notFound` have
 * been asked for after these were read, so their faults are dropped too.
 */
export async function setAside({ store, nodes }: Context, names: string[], notFound: Stored[]): Promise<Set<string>> {
  const isStranger = (name: string): boolean => nodes.fresh && !nodes.objects.has(name);
  const strangers = new Set(names.filter(isStranger).slice(0, AT_ONCE));
  if (strangers.size === 0) return strangers;

  const now = Date.now();
  const dropped = new Map(
    notFound.filter(({ ledger }) => strangers.has(ledger.node) && !ledger.hold).map((one) => [one.ledger.node, one]),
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
  return strangers;
}
