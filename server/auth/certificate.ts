import { readFile } from 'node:fs/promises';
import { createSecureContext, type Server } from 'node:tls';
import { ConfigError } from '../../config/errors.js';
import type { AuthSettings } from '../../config/sections/auth.js';
import { messageOf } from '../../core/text.js';
import { log } from '../../platform/telemetry/log.js';

type Files = NonNullable<AuthSettings['tls']>;

interface KeyPair {
  cert: Buffer;
  key: Buffer;
}

/** The certificate of our listeners. Open connections outlive a change of it. */
export class Certificate {
  private readonly servers: Server[] = [];

  private constructor(
    private readonly files: Files,
    public pair: KeyPair,
  ) {}

  static async load(files: Files): Promise<Certificate> {
    return new Certificate(files, await readPair(files));
  }

  keepCurrent(server: Server): void {
    this.servers.push(server);
  }

  /** A pair that does not work, as between the writes of its two files, leaves the old one in use. */
  async reload(): Promise<void> {
    const pair = await readPair(this.files, this.pair);
    if (pair === this.pair) return;
    this.pair = pair;
    for (const server of this.servers) server.setSecureContext(pair);
    log.info('certificate reloaded');
  }
}

async function readPair({ certFile, keyFile }: Files, known?: KeyPair): Promise<KeyPair> {
  try {
    const [cert, key] = await Promise.all([readFile(certFile), readFile(keyFile)]);
    if (known?.cert.equals(cert) && known.key.equals(key)) return known;
    if (cert.length === 0 || key.length === 0) throw new Error('one of them is empty');
    createSecureContext({ cert, key });
    return { cert, key };
  } catch (error) {
    throw new ConfigError(`auth.tls: cannot use ${certFile} with ${keyFile}: ${messageOf(error)}`);
  }
}
