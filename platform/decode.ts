import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** The text of a file as editors and shells save it: UTF-8, or UTF-16 with a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const decoder = new TextDecoder(getBOMEncoding(bytes) ?? undefined, { fatal: true });
  try {
    const text = decoder.decode(bytes);
    // Zero bytes are valid UTF-8, but no format that we read allows them.
    if (text.includes('\0')) throw new Error('it has a NUL character');
    return text;
  } catch (cause) {
    throw new Error(`is not valid ${decoder.encoding.toUpperCase()} text; save it as UTF-8`, { cause });
  }
}
