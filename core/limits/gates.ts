/** What a node needs a permit for: its first marks, and any eviction or repair. */
export const GATES = ['quarantine', 'disrupt'] as const;
export type Gate = (typeof GATES)[number];
