import { plural } from '../../core/text.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { configFor } from '../connections.js';
import { readInput } from '../input.js';
import { print } from '../output.js';

interface Options extends CommonOptions {
  url?: string;
  tokenFile?: string;
}

const MAX_TOKEN_BYTES = 2 ** 20;

export default command('send', 'Send health events.', 'send examples/fault.json')
  .argument('<file>', 'one event, an array or JSON Lines; - for standard input')
  .option('--url <url>', 'where Lazaret listens (default: listen.http)')
  .option('--token-file <file>', 'a file that holds a bearer token')
  .action(async (file: string, options: Options) => {
    const { LIMITS } = await import('../../ingest/parse-limits.js');
    const { SendError, sendEvents } = await import('../../client/send.js');
    const url = options.url ?? (await listenUrl(options));
    if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError('--url must be an http or https URL');
    const token = options.tokenFile && (await readInput(options.tokenFile, MAX_TOKEN_BYTES)).toString().trim();

    const events = await readInput(file, LIMITS.batchBytes);
    const receipt = await sendEvents(url, events, { token, retryFor: 0 }).catch((error: unknown) => {
      if (!(error instanceof SendError)) throw error;
      const unreachable = `${error.message}; is lazaret serve running there (listen.http or --url)?`;
      throw new Error(
        error.status ? `${file === '-' ? 'standard input' : file} was refused: ${error.message}` : unreachable,
      );
    });
    const repeats = receipt.repeats > 0 ? `, of which Lazaret already had ${receipt.repeats}` : '';
    print(options, receipt, [`Stored ${plural(receipt.accepted, 'event')}${repeats}.`]);
  });

async function listenUrl(options: Options): Promise<string> {
  const { host, port } = (await configFor(options)).listen.http;
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
