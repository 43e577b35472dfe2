import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { read } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { EventInput } from '../../client/send.js';
import type { AgentSettings } from '../../core/detection/settings.js';
import { stampAt } from '../../core/stamp.js';
import { faultReport } from '../finding.js';
import { Lines } from '../lines.js';
import { adviceOn } from './advice.js';
import { Scanner, type Found } from './scanner.js';

export type Scan = ReturnType<Scanner['end']> & { totals: Scanner['totals'] };

const PIECE_BYTES = 16_384;

/** By their first bytes. Taken for text, each would seem to have no faults. */
const NOT_TEXT: [start: string, remedy: string][] = [
  ['1f8b', 'it is compressed; pipe it through zcat'],
  ['fd377a585a', 'it is compressed; pipe it through xzcat'],
  ['28b52ffd', 'it is compressed; pipe it through zstdcat'],
  ['425a68', 'it is compressed; pipe it through bzcat'],
  ['504b0304', 'it is a ZIP archive; unpack it'],
  ['4c504b5348485248', "it is a journal's own file; pipe it through journalctl --file"],
];

export async function scan(pieces: AsyncIterable<Buffer> | Iterable<Buffer>, settings: AgentSettings): Promise<Scan> {
  const [scanner, lines] = [new Scanner(settings), new Lines()];
  let decode: ((piece: Buffer) => string) | undefined;
  for await (const piece of pieces) {
    decode ??= decoderFor(piece);
    // A crash leaves runs of zeros in a log, and a web page no-break spaces in what is copied from it.
    const text = decode(piece).replace(/[\0\ufeff\xa0]/g, (found) => (found === '\xa0' ? ' ' : ''));
    for (const line of lines.add(text)) scanner.read(line);
  }
  for (const line of lines.end()) scanner.read(line);
  return { ...scanner.end(), totals: scanner.totals };
}

/** A stream would take a new buffer for each piece, and these are freed too late for memory to stay flat. */
export async function* piecesOf(descriptor: number): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(4 * PIECE_BYTES);
  for (;;) {
    const size = await promisify(read)(descriptor, buffer, 0, buffer.length, null).then(
      ({ bytesRead }) => bytesRead,
      // A pipe that another process has made non-blocking.
      (error: NodeJS.ErrnoException) => (error.code === 'EAGAIN' ? sleep(10, undefined) : Promise.reject(error)),
    );
    if (size === 0) return;
    for (let at = 0; at < (size ?? 0); at += PIECE_BYTES)
      yield buffer.subarray(at, Math.min(at + PIECE_BYTES, size ?? 0));
  }
}

function decoderFor(first: Buffer): (piece: Buffer) => string {
  const [, remedy] = NOT_TEXT.find(([start]) => first.toString('hex', 0, 8).startsWith(start)) ?? [];
  if (remedy) throw new Error(remedy);
  const encoding = getBOMEncoding(first);
  const [wide, narrow] = [encoding && new TextDecoder(encoding), new StringDecoder()];
  return (piece) => (wide ? wide.decode(piece, { stream: true }) : narrow.write(piece));
}

/** `node` outranks the host that the line names. */
export function eventOf(found: Found, node: string | undefined): EventInput {
  const { finding, identity, count, line, host, time } = found;
  const report = faultReport(finding, identity, count);
  return {
    nodeName: node ?? host ?? 'unknown',
    ...report,
    metadata: { ...report.metadata, line: String(line), ...adviceOn(found) },
    ...(time !== undefined && { generatedTimestamp: stampAt(time) }),
  };
}
