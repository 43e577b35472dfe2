import { createReadStream } from 'node:fs';
import { messageOf } from '../core/text.js';
import { UsageError } from './command.js';

const MAX_CREDENTIAL_BYTES = 2 ** 20;

/** The bytes of a file, or with `-` of standard input. Reading stops as soon as they pass the limit. */
export async function readInput(file: string, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > limit) throw new Error(`it is larger than ${limit / 2 ** 20} MiB`);
    }
  } catch (error) {
    throw new UsageError(`cannot read ${inputName(file)}: ${messageOf(error)}`);
  }
  return Buffer.concat(chunks);
}

export function inputName(file: string): string {
  return file === '-' ? 'standard input' : file;
}

export async function readCredential(file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return undefined;
  const { decodeText } = await import('../platform/decode.js');
  return decodeText(await readInput(file, MAX_CREDENTIAL_BYTES)).trim();
}
