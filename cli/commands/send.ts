import { plural } from '../../core/text.js';
import { command } from '../command.js';
import { inputName, readInput } from '../input.js';
import { print } from '../output.js';
import { receiverFor, sending, type ReceiverOptions } from '../receiver.js';

export default sending(command('send', 'Send health events.', 'send examples/fault.json'))
  .argument('<file>', 'one event, an array or JSON Lines; - for standard input')
  .action(async (file: string, options: ReceiverOptions) => {
    const { LIMITS } = await import('../../ingest/parse/limits.js');
    const { SendError, sendEvents } = await import('../../client/send.js');
    const { url, token, ca } = await receiverFor(options);

    const events = await readInput(file, LIMITS.batchBytes);
    const receipt = await sendEvents(url, events, { token, ca, retryFor: 0 }).catch((error: unknown) => {
      if (!(error instanceof SendError)) throw error;
      const hint = /certificate/i.test(error.message)
        ? 'see --ca-file and --url'
        : 'is lazaret serve running there (listen.http or --url)?';
      const unreachable = `${error.message}; ${hint}`;
      throw new Error(error.status ? `${inputName(file)} was refused: ${error.message}` : unreachable);
    });
    const repeats = receipt.repeats > 0 ? `, of which Lazaret already had ${receipt.repeats}` : '';
    print(options, receipt, [`Stored ${plural(receipt.accepted, 'event')}${repeats}.`]);
  });
