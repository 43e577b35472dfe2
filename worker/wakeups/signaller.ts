import type { Client } from '@temporalio/client';
import { NODE_WORKFLOW, nodeWorkflowId } from '../../contract/node.js';
import { code } from '../../core/view.js';
import { KeyedQueue } from '../../platform/keyed-queue.js';
import type { Store } from '../../platform/store/store.js';
import type { OwedSignal } from '../../platform/store/wakes.js';
import { inSpan } from '../../platform/telemetry/tracing.js';

/** Few, so that a slow Temporal slows a burst and is not overrun by it. */
const CONCURRENCY = 8;
const PAGE_SIZE = 32;
const DEADLINE_MS = 10_000;
const CLAIM_MS = DEADLINE_MS + 5000;
const PAUSE_AFTER_FAILURE_MS = 1000;

/** Delivers the signals that are owed to node workflows, and starts those workflows. */
export class Signaller {
  private readonly queue: KeyedQueue<OwedSignal>;
  private failedAt = 0;

  constructor(
    private readonly store: Store,
    private readonly temporal: Client,
    private readonly taskQueue: string,
    onError: (error: unknown) => void,
  ) {
    this.queue = new KeyedQueue(CONCURRENCY, (_node, owed) => this.deliver(owed), onError);
  }

  send(owed: OwedSignal): void {
    this.queue.add(owed.node, owed);
  }

  /** Takes up a page of what any process has left unsent, oldest first. */
  async sendDue(): Promise<void> {
    if (this.queue.size > CONCURRENCY || Date.now() - this.failedAt < PAUSE_AFTER_FAILURE_MS) return;
    for (const owed of await this.store.wakes.claim(PAGE_SIZE, CLAIM_MS)) this.send(owed);
  }

  /** Lets other replicas have what this one has not begun to send. */
  async close(): Promise<void> {
    const unsent = await this.queue.close();
    await Promise.allSettled(unsent.map((owed) => this.store.wakes.giveBack(owed)));
  }

  private async deliver(owed: OwedSignal): Promise<void> {
    // It has waited here until it fell due again, so any replica may have claimed it.
    if (Date.now() >= owed.wake.dueAt) return;
    try {
      const { node, wake } = owed;
      const send = (): Promise<void> => this.signalWithStart(owed);
      const attributes = { 'k8s.node.name': node, 'temporal.workflow.id': nodeWorkflowId(node) };
      await (wake.span ? inSpan('signal', { parent: wake.span, attributes }, send) : send());
    } catch (error) {
      this.failedAt = Date.now();
      await this.store.wakes.giveBack(owed);
      throw error;
    }
    await this.store.wakes.markSent(owed);
  }

  private async signalWithStart({ node, revision, wake }: OwedSignal): Promise<void> {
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
  }
}
