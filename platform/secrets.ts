import { readFile } from 'node:fs/promises';
import type { Endpoint } from '../core/policy.js';
import { decodeText } from './decode.js';

export type SecretSource = Omit<Endpoint, 'url'>;

/** Read anew each time, so that it can be rotated. A variable that is not set gives an empty secret. */
export async function readSecret({ secretFile, secretEnv = '' }: SecretSource): Promise<string> {
  return (secretFile ? decodeText(await readFile(secretFile)) : (process.env[secretEnv] ?? '')).trim();
}

/** Where the secret is, for a message. */
export function placeOfSecret({ secretFile, secretEnv = '' }: SecretSource): string {
  return secretFile ?? `$${secretEnv}`;
}
