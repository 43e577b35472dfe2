import { expect, test } from 'vitest';
import { decodeText } from '../../platform/decode.js';

const TEXT = 'café \ufffd 😀';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a mark', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16LE', utf16(`\ufeff${TEXT}`)],
  ['UTF-16BE', utf16(`\ufeff${TEXT}`).swap16()],
])('reads %s, a replacement character included', (_form, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});

test.each([
  ['Latin-1', Buffer.from('café', 'latin1'), 'UTF-8'],
  ['UTF-16 with no mark', utf16('plain'), 'UTF-8'],
  ['UTF-16 that is cut short', utf16('\ufeffplain').subarray(0, -1), 'UTF-16LE'],
])('refuses %s', (_form, bytes, encoding) => {
  expect(() => decodeText(bytes)).toThrow(`is not valid ${encoding} text; save it as UTF-8`);
});
