import { createHash, timingSafeEqual } from 'node:crypto';
import { ConfigError } from '../../config/errors.js';
import type { AuthSettings } from '../../config/sections/auth.js';
import { messageOf } from '../../core/text.js';
import { placeOfSecret, readSecret, type SecretSource } from '../../platform/secrets.js';

const TOKEN = /^[\x21-\x7e]{16,}$/;

export type TokenEntry = AuthSettings['staticTokens'][string] & { name: string };

/** The tokens that the config names. Only their hashes are kept. */
export class StaticTokens {
  private readonly known = new Map<string, { entry: TokenEntry; hashes: Buffer[] }>();
  /** False while some token cannot be read, so that an unknown one may yet be good. */
  complete = true;

  constructor(private readonly entries: AuthSettings['staticTokens']) {}

  /** A token that cannot be read is no longer accepted. The others are, even if this throws. */
  async load(): Promise<void> {
    const problems: string[] = [];
    for (const [name, entry] of Object.entries(this.entries)) {
      try {
        this.known.set(name, { entry: { ...entry, name }, hashes: (await tokensOf(entry)).map(hash) });
      } catch (error) {
        this.known.delete(name);
        problems.push(`auth.staticTokens.${name}: ${messageOf(error)}`);
      }
    }
    this.complete = problems.length === 0;
    if (!this.complete) throw new ConfigError(problems);
  }

  entryOf(token: string): TokenEntry | undefined {
    const given = hash(token);
    return [...this.known.values()].find(({ hashes }) => hashes.some((known) => timingSafeEqual(known, given)))?.entry;
  }
}

export async function tokensOf(source: SecretSource): Promise<string[]> {
  const tokens = (await readSecret(source)).split(/[\r\n]/).flatMap((line) => line.trim() || []);
  const where = placeOfSecret(source);
  if (tokens.length === 0) throw new Error(`${where} holds no token`);
  if (tokens.every((token) => TOKEN.test(token))) return tokens;
  throw new Error(`each line of ${where} must be a token of 16 or more ASCII characters, without spaces`);
}

function hash(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
