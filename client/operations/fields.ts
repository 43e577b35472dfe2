/** The kinds of value that the inputs of operations are built from. */
import { z } from 'zod';
import { readWith } from '../../config/fields.js';
import { parseDuration } from '../../core/duration.js';
import { checkSelector, isNodeName } from '../../core/selector.js';
import { clip, MAX_TEXT_LENGTH } from '../../core/text.js';

/** A misspelt field is refused, since an order would go ahead without it. */
export { knownKeys as fields } from '../../config/fields.js';

const RFC_3339 = z.iso.datetime({ offset: true });

export const text = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(MAX_TEXT_LENGTH, `must have at most ${MAX_TEXT_LENGTH} characters`);

export const reason = text.describe('Why, for the history and the audit.');

export const flag = z.boolean().default(false);

export const node = z
  .string()
  .refine(isNodeName, { error: ({ input }) => `${clip(JSON.stringify(input), 80)} is not a valid node name` })
  .describe("The node's name.");

/** An empty one is refused: it is most likely an unset variable, and would select every node. */
export const selector = text
  .transform(readWith((written: string) => (checkSelector(written), written)))
  .describe('A label selector, as kubectl -l takes it.');

/** In milliseconds, once read. */
export const duration = z
  .union([text, z.number()], 'must be a duration such as 2h, or a finite number of milliseconds')
  .transform(readWith((written) => (typeof written === 'string' ? parseDuration(written) : written)))
  .refine((length) => length > 0, 'must be longer than zero')
  .describe('A duration such as 2h, or milliseconds.');

/** In milliseconds since 1970, once read. */
export const pastTime = timeAt(-1).describe('A time in RFC 3339, or a duration before now.');
export const futureTime = timeAt(1).describe('A time in RFC 3339, or a duration from now.');

function timeAt(direction: 1 | -1): z.ZodType<number, string> {
  const read = (written: string): number => {
    if (!/^\d{4}-/.test(written)) return Date.now() + direction * parseDuration(written);
    if (RFC_3339.safeParse(written.toUpperCase()).success) return Date.parse(written);
    throw new Error(`${JSON.stringify(clip(written, 80))} is not a time in RFC 3339, such as 2026-01-02T03:04:05Z`);
  };
  return text.transform(readWith(read));
}
