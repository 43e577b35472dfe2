import { setTimeout as sleep } from 'node:timers/promises';
import type { Nodes, NodeView } from '../../client/index.js';
import { listSome, plural } from '../../core/text.js';
import { count, nodeName, signedCommand, UsageError, type CommonOptions } from '../command.js';
import { print } from '../output.js';
import { withNode } from '../targets.js';

interface Options extends CommonOptions {
  all?: boolean;
  resetAttempts?: boolean;
  rate: number;
}

export default signedCommand('retry', 'Try failed or backed-off steps again now.', 'retry gpu-2', 'retry --all')
  .argument('[node]', 'the node', nodeName)
  .option('--all', 'every open node, those with a failing step first')
  .option('--reset-attempts', 'start the ladder again from its first rung')
  .option('--rate <count>', 'with --all, nodes per second', count, 20)
  .action((node: string | undefined, options: Options) => {
    if (!node === !options.all) throw new UsageError('name one node, or give --all');
    return withNode(options, node, async ({ nodes }) => {
      if (node) await nodes.retry(node, options);
      const retried = node ? [node] : await retryAll(nodes, options);
      const summary = `Retrying ${plural(retried.length, 'node')}: ${listSome(retried, 10)}`;
      print(options, { retried }, [retried.length > 0 ? summary : 'No node is open.']);
    });
  });

/** Paced, so that a server that has just come back is not met by every node at once. */
async function retryAll(nodes: Nodes, options: Options): Promise<string[]> {
  const retried: string[] = [];
  const need = ({ failing, stuck }: NodeView): number => (failing ? 2 : Number(stuck));
  for (const { node } of (await nodes.open()).sort((a, b) => need(b) - need(a))) {
    if (retried.length > 0) await sleep(1000 / options.rate);
    try {
      await nodes.retry(node, { ...options, inBulk: true });
      retried.push(node);
    } catch (error) {
      // Its episode may have ended while it waited for its turn.
      if ((await nodes.status(node)).phase !== 'healthy') throw error;
    }
  }
  return retried;
}
