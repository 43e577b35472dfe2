import { z } from 'zod';
import { LARGEST_PAGE, type Page } from '../../core/list-pages.js';
import { text } from './fields.js';

/** Part of the input of each operation that answers in pages. */
export const paging = {
  limit: z.int().min(1).max(LARGEST_PAGE).default(500).describe('The most items in the answer.'),
  after: text.optional().describe('The `next` of the page before.'),
};

export function pageOf<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>> {
  return z.object({ items: z.array(item), next: z.string().optional().describe('Absent on the last page.') });
}

/** `sorted` ascends by `keyOf`. Items that come or go between pages shift no others. */
export function cutPage<Item>(
  sorted: Item[],
  keyOf: (item: Item) => string,
  { limit, after = '' }: { limit: number; after?: string },
): Page<Item> {
  const rest = sorted.filter((item) => keyOf(item) > after);
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), next: last && keyOf(last) };
}
