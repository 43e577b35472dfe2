import type { Command } from 'commander';
import { UsageError, type CommonOptions } from './command.js';
import { configFor } from './connections.js';
import { readInput } from './input.js';

export interface ReceiverOptions extends CommonOptions {
  url?: string;
  tokenFile?: string;
}

const MAX_TOKEN_BYTES = 2 ** 20;

/** Adds the options of a command that sends health events. */
export function sending(command: Command): Command {
  return command
    .option('--url <url>', 'where Lazaret listens (default: listen.http)')
    .option('--token-file <file>', 'a file that holds a bearer token');
}

export async function receiverFor(options: ReceiverOptions): Promise<{ url: string; token?: string }> {
  const url = options.url ?? (await listenUrl(options));
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError('--url must be an http or https URL');
  return { url, token: options.tokenFile && (await readInput(options.tokenFile, MAX_TOKEN_BYTES)).toString().trim() };
}

async function listenUrl(options: CommonOptions): Promise<string> {
  const { host, port } = (await configFor(options)).listen.http;
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
