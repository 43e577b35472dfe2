import { expect, test } from 'vitest';
import { parseJson } from '../../platform/json.js';

test.each([
  ['a missing comma', '[\r\n1\r\n2]', 3, "comma expected at '2'"],
  ['a trailing comma', '[1,\n]', 2, "value expected at ']'"],
  ['a bare word', '{\n"a": yes}', 2, "invalid symbol at 'yes'"],
  ['a comment', '[\n// none\n]', 2, "invalid comment token at '// none'"],
  ['an early end', '{"a":\n1', 2, 'close brace expected at the end'],
  ['a million open brackets', '['.repeat(1e6), 1, 'nested deeper than 500 levels'],
  ['a fault after many siblings', `[${'[],'.repeat(1000)}\n?]`, 2, "invalid symbol at '?'"],
])('names the line of %s', (_case, text, line, message) => {
  expect(() => parseJson(text)).toThrow(expect.objectContaining({ line, message }));
});
