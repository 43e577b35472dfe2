import type { Stops } from '../controls.js';
import type { NodeVerdict } from '../reasons/restores.js';

/** Where a restored database disagrees with the cluster, and what is made of that. */
export interface Disagreement {
  nodes: { node: string; result: NodeVerdict['code']; why: string }[];
  /** The nodes that count against `maxDisrupting`. */
  disrupting: string[];
  /** What was set after the copy, and is set again. */
  putBack: Stops;
}
