import type { Node } from '../kubernetes.js';
import { withoutMarks } from '../marks/record.js';
import type { Ladders, Policy } from '../policy.js';
import { selects } from '../selector.js';

type Remediation = Pick<Policy['remediation'], 'ladders' | 'pools'>;

/** The first pool that selects the Node. Our own labels do not count, or a quarantine could move it to another. */
export function poolOf(node: Node | undefined, { pools }: Remediation): Remediation['pools'][number] | undefined {
  if (!node || pools.length === 0) return undefined;
  const { labels } = withoutMarks(node).metadata;
  return pools.find(({ selector }) => selects(selector, labels));
}

/** A pool's ladders take the place of those of the same name, and the others stay. */
export function laddersOn(node: Node | undefined, remediation: Remediation): Ladders {
  const pool = poolOf(node, remediation);
  return pool ? { ...remediation.ladders, ...pool.ladders } : remediation.ladders;
}

/** Every ladder that some node may have. A name can come more than once. */
export function everyLadder({ ladders, pools }: Remediation): [name: string, actions: string[]][] {
  return [ladders, ...pools.map((pool) => pool.ladders)].flatMap((table) => Object.entries(table));
}

export function ladderNames(remediation: Remediation): string[] {
  return [...new Set(everyLadder(remediation).map(([name]) => name))];
}
