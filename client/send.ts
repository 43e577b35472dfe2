import { randomUUID } from 'node:crypto';
import type { RequestOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HealthEvent } from '../core/event.js';
import { bearer, exchange } from './http.js';

type Essential = 'nodeName' | 'agent' | 'componentClass' | 'checkName';

/** A health event in NVSentinel's JSON spelling. `generatedTimestamp` is RFC 3339. */
export type EventInput = Pick<HealthEvent, Essential> & Partial<HealthEvent>;

export interface SendOptions {
  /** A service-account token or a static one. */
  token?: string;
  /** The certificates to trust, in PEM, in place of the system's. */
  ca?: string;
  /** For how many milliseconds to try again while Lazaret is down or busy. The default is a minute. */
  retryFor?: number;
}

export interface Receipt {
  accepted: number;
  /** How many of those Lazaret already had. */
  repeats: number;
}

export class SendError extends Error {
  override readonly name = 'SendError';

  constructor(
    message: string,
    /** The HTTP status, if there was an answer. */
    readonly status?: number,
  ) {
    super(message);
  }
}

const REQUEST_DEADLINE_MS = 30_000;
const SLOWEST_RETRY_MS = 5000;

/** Sends a batch, or the bytes of a file of events, to `serve` at `url`. Once it returns, they are stored. */
export async function sendEvents(
  url: string,
  events: EventInput[] | Uint8Array,
  { token, ca, retryFor = 60_000 }: SendOptions = {},
): Promise<Receipt> {
  const body = Array.isArray(events) ? JSON.stringify(events) : events;
  const headers = { ...keyFor(events), ...authorization(token) };
  const giveUpAt = Date.now() + retryFor;
  for (let pause = 100; ; pause = Math.min(2 * pause, SLOWEST_RETRY_MS)) {
    try {
      return await post(endpoint(url, 'events'), { headers, ca }, body);
    } catch (error) {
      const passing = error instanceof SendError && ((error.status ?? 500) >= 500 || error.status === 429);
      if (!passing || Date.now() + pause > giveUpAt) throw error;
      await sleep(pause);
    }
  }
}

/** Tells Lazaret that the node's agent is alive. */
export async function sendHeartbeat(url: string, node: string, { token, ca }: SendOptions = {}): Promise<void> {
  const target = endpoint(url, `agents/${node}`);
  const { status, reply } = await ask(target, { method: 'PUT', headers: authorization(token), ca }, '');
  if (status !== 204) throw new SendError(reply?.error ?? `${target.origin} answered ${status}`, status);
}

function authorization(token: string | undefined): Record<string, string> {
  return bearer(token, (message) => new SendError(message, 401));
}

/** People give the server's address, or that of the endpoint for events. */
function endpoint(written: string, path: string): URL {
  const url = new URL(written);
  url.pathname = url.pathname.replace(/(\/v1\/events)?\/?$/, `/v1/${path}`);
  return url;
}

/** An event with neither id nor stamp would count again when a lost reply makes us repeat it. */
function keyFor(events: EventInput[] | Uint8Array): Record<string, string> {
  const anonymous = Array.isArray(events) && events.some((event) => !event.id && !event.generatedTimestamp);
  return anonymous ? { 'idempotency-key': randomUUID() } : {};
}

async function post(url: URL, options: RequestOptions, body: string | Uint8Array): Promise<Receipt> {
  const { status = 0, reply } = await ask(url, { ...options, method: 'POST' }, body);
  if (status === 202 && reply) return reply;
  if (status === 404 || status < 400) {
    throw new SendError(
      `${url.origin}${url.pathname} answered ${status}, and takes no events; give the address of Lazaret's listen.http`,
      status,
    );
  }
  throw new SendError(reply?.error ?? `${url.origin} answered ${status}`, status);
}

async function ask(
  url: URL,
  options: RequestOptions,
  body: string | Uint8Array,
): Promise<{ status?: number; reply?: Receipt & { error?: string } }> {
  const { status, reply } = await exchange(url, options, body, REQUEST_DEADLINE_MS).catch((error: Error) => {
    throw new SendError(error.message);
  });
  return { status, reply: reply as Receipt | undefined };
}
