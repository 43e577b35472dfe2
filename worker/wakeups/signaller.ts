import type { Client } from '@temporalio/client';
import { NODE_WORKFLOW, nodeWorkflowId } from '../../contract/node.js';
import { code } from '../../core/view.js';
import { KeyedQueue } from '../../platform/keyed-queue.js';
import type { Store } from '../../platform/store/store.js';
import type { OwedSignal } from '../../platform/store/wakes.js';

const CONCURRENCY = 16;
const PAGE_SIZE = 200;
const DEADLINE_MS = 10_000;
const PAUSE_AFTER_FAILURE_MS = 1000;

/** Delivers the signals that are owed to node workflows, and starts those workflows. */
export class Signaller {
  private readonly queue: KeyedQueue<OwedSignal>;
  /** By `keyOf`. */
  private readonly beingMarked = new Map<string, Promise<unknown>>();
  private failedAt = 0;

  constructor(
    private readonly store: Store,
    private readonly temporal: Client,
    private readonly taskQueue: string,
    private readonly onError: (error: unknown) => void,
  ) {
    this.queue = new KeyedQueue(
      CONCURRENCY,
      (_node, owed) => this.deliver(owed),
      (error) => this.noteFailure(error),
    );
  }

  send(owed: OwedSignal): void {
    this.queue.add(owed.node, owed);
  }

  /** Takes up a page of what any process has left unsent, oldest first. */
  async sendDue(): Promise<void> {
    if (this.queue.size >= PAGE_SIZE || Date.now() - this.failedAt < PAUSE_AFTER_FAILURE_MS) return;
    for (const owed of await this.store.wakes.due(PAGE_SIZE)) {
      if (!this.queue.has(owed.node) && !this.beingMarked.has(keyOf(owed))) this.send(owed);
    }
  }

  async close(): Promise<void> {
    await this.queue.close();
    await Promise.all(this.beingMarked.values());
  }

  private noteFailure(error: unknown): void {
    this.failedAt = Date.now();
    this.onError(error);
  }

  private async deliver(owed: OwedSignal): Promise<void> {
    const { node, revision, wake } = owed;
    await this.temporal.withDeadline(Date.now() + DEADLINE_MS, () =>
      this.temporal.workflow.signalWithStart(NODE_WORKFLOW, {
        workflowId: nodeWorkflowId(node),
        taskQueue: this.taskQueue,
        args: [{ node }],
        signal: wake.signal,
        signalArgs: [{ revision, summary: wake.summary }],
        staticSummary: code(wake.summary.slice(0, 90)),
      }),
    );
    const marked = this.store.wakes.markSent(owed).catch((error: unknown) => this.noteFailure(error));
    this.beingMarked.set(
      keyOf(owed),
      marked.finally(() => this.beingMarked.delete(keyOf(owed))),
    );
  }
}

/** Nodes that are woken together share the id of their wake. */
function keyOf({ node, wake }: OwedSignal): string {
  return `${node} ${wake.id}`;
}
