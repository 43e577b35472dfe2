import { duration, nodeName, signedCommand, text, type CommonOptions } from '../command.js';
import { readNode, withLazaret } from '../connections.js';
import { print } from '../output.js';

export default signedCommand('hold', 'Keep a node out of service, unrepaired.', 'hold gpu-2 --ticket RMA-1234 --for 7d')
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--ticket <ticket>', 'what the node is held for', text)
  .option('--for <duration>', 'when the hold ends by itself (default: never)', duration)
  .action((node: string, options: CommonOptions & { ticket: string; for?: number }) =>
    withLazaret(options, async ({ nodes }, config) => {
      // An open node can be held while the API server is down. For any other, a typing error must not pass.
      if ((await nodes.status(node)).phase === 'healthy') await readNode(config, node);
      await nodes.hold(node, options.ticket, options.for);
      print(options, await nodes.status(node), [`${node} is on hold. To end it: lazaret unhold ${node}`]);
    }),
  );
