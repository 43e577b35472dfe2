import { sameValue } from '../../core/equality.js';
import { conditionOf } from '../../core/kubernetes.js';
import { isMarked } from '../../core/marks/record.js';
import { needsWorkflow } from '../../core/needs-workflow.js';
import { mayNeedWorkflow } from '../../core/out-of-date.js';
import type { Policy } from '../../core/policy.js';
import type { CachedNode } from '../../platform/kube/node-cache.js';
import { NOT_BEING_RELEASED } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';

const PAGE_SIZE = 5000;

/** Turns changes of Nodes into signals, for the nodes to which they can matter. */
export class NodeChanges {
  private readonly changed = new Set<string>();
  /** Nodes that need a workflow even if they have no ledger. */
  private readonly showing = new Set<string>();
  /** Nodes that have lost all our marks in one write, which leaves their outline as it was. */
  private readonly unmarked = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly policy: () => Policy,
  ) {}

  /** Returns whether the change could matter to a decision. */
  note(before: CachedNode | undefined, after: CachedNode | undefined): boolean {
    const name = (after ?? before)?.metadata.name;
    if (name && before && after && isMarked(before) && !isMarked(after)) this.unmarked.add(name);
    if (!name || !differ(before, after, this.policy())) return false;
    this.changed.add(name);
    if (after) this.noteShowing(after);
    return true;
  }

  noteShowing(node: CachedNode): void {
    if (needsWorkflow(node, this.policy())) this.showing.add(node.metadata.name);
  }

  /** Returns whether any signal is now owed. What fails is kept for the next call. */
  async flush(): Promise<boolean> {
    const showing = await drainInto(this.showing, async (names) => {
      for (const name of names) this.changed.delete(name);
      await this.store.wakes.add(names, 'the Node has changed');
      return names.length;
    });
    const changed = await drainInto(this.changed, async (names) => {
      const concerned = await this.store.ledgers.ofInterestAmong(names, (ledger) =>
        mayNeedWorkflow(ledger, this.policy()),
      );
      return concerned.length && this.store.wakes.addWhere({ _id: { $in: concerned } }, 'the Node has changed');
    });
    const unmarked = await drainInto(this.unmarked, (names) =>
      this.store.wakes.addWhere({ _id: { $in: names }, ...NOT_BEING_RELEASED }, 'the Node has lost our marks'),
    );
    return showing + changed + unmarked > 0;
  }
}

/** We add no condition of a watched type, so one that only looks like ours must be heard of too. */
function differ(before: CachedNode | undefined, after: CachedNode | undefined, { conditions }: Policy): boolean {
  if (!before || !after || before.outline !== after.outline) return true;
  return conditions.some(({ type }) => !sameValue(conditionOf(before, type), conditionOf(after, type)));
}

async function drainInto(names: Set<string>, wake: (page: string[]) => Promise<number>): Promise<number> {
  const page = [...names].slice(0, PAGE_SIZE);
  if (page.length === 0) return 0;
  for (const name of page) names.delete(name);
  try {
    return await wake(page);
  } catch (error) {
    for (const name of page) names.add(name);
    throw error;
  }
}
