import { setTimeout as sleep } from 'node:timers/promises';
import type { NodeView, Operations } from '../../client/index.js';
import { allPages } from '../../core/list-pages.js';
import { listSome, plural } from '../../core/text.js';
import { count, nodeName, orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

interface Options extends OperatorOptions {
  all?: boolean;
  resetAttempts?: boolean;
  rate: number;
  reason?: string;
}

export default orderCommand('retry', 'Try failed or backed-off steps again now.', 'retry gpu-2', 'retry --all')
  .argument('[node]', 'the node', nodeName)
  .option('--all', 'every open node, those with a failing step first')
  .option('--reset-attempts', 'start the ladder again from its first rung')
  .option('--rate <count>', 'with --all, nodes per second', count, 20)
  .option('--reason <text>', 'why, for the history', text)
  .action((node: string | undefined, options: Options) => {
    if (!node === !options.all) throw new UsageError('name one node, or give --all');
    return withOperations(options, async (operations) => {
      const { resetAttempts, reason } = options;
      if (node) await operations.retry({ node, resetAttempts, reason });
      const retried = node ? [node] : await retryAll(operations, options);
      const summary = `Retrying ${plural(retried.length, 'node')}: ${listSome(retried, 10)}`;
      print(options, { retried }, [retried.length > 0 ? summary : 'No node is open.']);
    });
  });

/** Paced, so that a server that has just come back is not met by every node at once. */
async function retryAll(
  { listNodes, getNode, retry }: Operations,
  { rate, resetAttempts, reason }: Options,
): Promise<string[]> {
  const retried: string[] = [];
  const need = ({ failing, stuck }: NodeView): number => (failing ? 2 : Number(stuck));
  for (const { node } of (await allPages(listNodes)).sort((a, b) => need(b) - need(a))) {
    if (retried.length > 0) await sleep(1000 / rate);
    try {
      await retry({ node, resetAttempts, reason, inBulk: true });
      retried.push(node);
    } catch (error) {
      // Its episode may have ended while it waited for its turn.
      if ((await getNode({ node })).phase !== 'healthy') throw error;
    }
  }
  return retried;
}
