import { plural, shellWord } from '../../core/text.js';
import { duration, nodeName, orderCommand, selector, text, UsageError, type OperatorOptions } from '../command.js';
import { leftAlone } from '../node-table.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends OperatorOptions {
  selector?: string;
  ticket: string;
  for?: number;
  drain?: boolean;
  yes?: boolean;
}

export default orderCommand(
  'hold',
  'Keep a node out of service, unrepaired.',
  'hold gpu-2 --ticket RMA-1234 --drain',
  'hold --selector rack=r7 --ticket POWER-12 --for 4h',
)
  .argument('[node]', 'the node', nodeName)
  .option('-l, --selector <selector>', 'every node with these labels, after a preview', selector)
  .requiredOption('--ticket <ticket>', 'what the node is held for', text)
  .option('--for <duration>', 'when the hold ends by itself (default: never)', duration)
  .option('--drain', 'drain it too, within the limits')
  .option('-y, --yes', 'do not ask')
  .action((node: string | undefined, options: Options) => {
    const { selector = '', ticket, drain } = options;
    if (!node === !selector) throw new UsageError('name one node, or give --selector');
    const terms = { ticket, duration: options.for, drain };
    return withOperations(options, async ({ hold, holdMany, previewHoldMany }) => {
      if (node) {
        const end = `lazaret unhold ${node}${drain ? ' --verify' : ''}`;
        return print(options, await hold({ node, ...terms }), [`${node} is on hold. To end it: ${end}`]);
      }
      const preview = options.yes ? undefined : await previewHoldMany({ selector, ...terms });
      if (preview) await confirm([...preview.effects, ...leftAlone(preview.skipped)], 'Go ahead?');
      const result = await holdMany({ selector, ...terms, ...preview?.confirm });
      print(options, result, [
        `Holding ${plural(result.held.length, 'node')}. To end that: lazaret unhold --ticket ${shellWord(ticket)}`,
        ...leftAlone(result.skipped),
      ]);
    });
  });
