import { plural } from '../../core/text.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { configFor } from '../connections.js';
import { readInput } from '../input.js';
import { print } from '../output.js';

interface Options extends CommonOptions {
  url?: string;
  tokenFile?: string;
  caFile?: string;
}

const MAX_CREDENTIAL_BYTES = 2 ** 20;

export default command('send', 'Send health events.', 'send examples/fault.json')
  .argument('<file>', 'one event, an array or JSON Lines; - for standard input')
  .option('--url <url>', 'where Lazaret listens (default: listen.http)')
  .option('--token-file <file>', 'a file that holds a bearer token')
  .option('--ca-file <file>', "the certificates to trust, in PEM (default: the system's)")
  .action(async (file: string, options: Options) => {
    const { LIMITS } = await import('../../ingest/parse-limits.js');
    const { SendError, sendEvents } = await import('../../client/send.js');
    const url = options.url ?? (await listenUrl(options));
    if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError('--url must be an http or https URL');
    const [token, ca] = await Promise.all([readCredential(options.tokenFile), readCredential(options.caFile)]);

    const events = await readInput(file, LIMITS.batchBytes);
    const receipt = await sendEvents(url, events, { token, ca, retryFor: 0 }).catch((error: unknown) => {
      if (!(error instanceof SendError)) throw error;
      const hint = /certificate/i.test(error.message)
        ? 'see --ca-file and --url'
        : 'is lazaret serve running there (listen.http or --url)?';
      const unreachable = `${error.message}; ${hint}`;
      throw new Error(
        error.status ? `${file === '-' ? 'standard input' : file} was refused: ${error.message}` : unreachable,
      );
    });
    const repeats = receipt.repeats > 0 ? `, of which Lazaret already had ${receipt.repeats}` : '';
    print(options, receipt, [`Stored ${plural(receipt.accepted, 'event')}${repeats}.`]);
  });

async function readCredential(file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return undefined;
  const { decodeText } = await import('../../config/decode.js');
  return decodeText(await readInput(file, MAX_CREDENTIAL_BYTES)).trim();
}

async function listenUrl(options: Options): Promise<string> {
  const { listen, auth } = await configFor(options);
  const { host, port } = listen.http;
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `${auth?.tls ? 'https' : 'http'}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
