import type { Command } from 'commander';
import { UsageError, withCredentials, type CommonOptions } from './command.js';
import { configFor } from './connections.js';
import { readCredential } from './input.js';

export interface ReceiverOptions extends CommonOptions {
  url?: string;
  tokenFile?: string;
  caFile?: string;
}

/** Adds the options of a command that sends health events. */
export function sending(command: Command): Command {
  return withCredentials(command.option('--url <url>', 'where Lazaret listens (default: listen.http)'));
}

export async function receiverFor(options: ReceiverOptions): Promise<{ url: string; token?: string; ca?: string }> {
  const url = options.url ?? (await listenUrl(options));
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError('--url must be an http or https URL');
  const [token, ca] = await Promise.all([readCredential(options.tokenFile), readCredential(options.caFile)]);
  return { url, token, ca };
}

async function listenUrl(options: CommonOptions): Promise<string> {
  const { listen, auth } = await configFor(options);
  const { host, port } = listen.http;
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `${auth?.tls ? 'https' : 'http'}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
