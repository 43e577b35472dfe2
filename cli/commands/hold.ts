import { duration, nodeName, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand('hold', 'Keep a node out of service, unrepaired.', 'hold gpu-2 --ticket RMA-1234 --for 7d')
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--ticket <ticket>', 'what the node is held for', text)
  .option('--for <duration>', 'when the hold ends by itself (default: never)', duration)
  .action((node: string, options: OperatorOptions & { ticket: string; for?: number }) =>
    withOperations(options, async ({ hold }) => {
      const view = await hold({ node, ticket: options.ticket, duration: options.for });
      print(options, view, [`${node} is on hold. To end it: lazaret unhold ${node}`]);
    }),
  );
