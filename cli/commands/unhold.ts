import { listSome } from '../../core/text.js';
import { nodeName, orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

interface Options extends OperatorOptions {
  ticket?: string;
  verify?: boolean;
  reason?: string;
}

export default orderCommand('unhold', 'End a hold. The node is then repaired or released.', 'unhold gpu-2 --verify')
  .argument('[node]', 'the node', nodeName)
  .option('--ticket <ticket>', 'every node that is on hold for this ticket', text)
  .option('--verify', 'wait for the machine to be up, and verify it before its release')
  .option('--reason <text>', 'why, for the history', text)
  .action((node: string | undefined, options: Options) => {
    const { ticket = '', verify, reason } = options;
    if (!node === !ticket) throw new UsageError('name one node, or give --ticket');
    return withOperations(options, async ({ unhold, unholdMany }) => {
      const result = await (node ? unhold({ node, verify, reason }) : unholdMany({ ticket, verify, reason }));
      const names = 'unheld' in result ? result.unheld : [result.node];
      const fate = verify
        ? 'will be verified once up, and then released'
        : `${names.length > 1 ? 'are' : 'is'} no longer on hold`;
      print(options, result, [`${listSome(names, 10)} ${fate}.`]);
    });
  });
