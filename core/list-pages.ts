/** A long list that is read a page at a time. */

export interface Page<Item> {
  items: Item[];
  /** Absent on the last page. */
  next?: string;
}

export const LARGEST_PAGE = 5000;

/** As in `allPages((page) => operations.listNodes({ stuck, ...page }))`. */
export async function allPages<Item>(
  read: (page: { limit: number; after?: string }) => Promise<Page<Item>>,
): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const page = await read({ limit: LARGEST_PAGE, after });
    items.push(...page.items);
    after = page.next;
  } while (after !== undefined);
  return items;
}
