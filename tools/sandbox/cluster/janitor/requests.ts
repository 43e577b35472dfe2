import type { Node, Resource } from '../../../../core/kubernetes.js';
import { KINDS, type Kind } from '../kinds.js';
import { nodeSetting } from '../knobs.js';
import type { Task } from '../task.js';

export const JANITOR_KINDS = [KINDS.RebootNode, KINDS.TerminateNode, KINDS.GPUReset];
export const NAMESPACE = 'nvsentinel';

/** A request binds to the node's name, so it can act on a later machine of that name. */
export function nodeOf({ spec }: Resource): string {
  return String(spec?.nodeName);
}

export function gpusIn({ spec }: Resource): string[] {
  return (spec?.selector as { uuids?: string[] } | undefined)?.uuids ?? [];
}

export function ownedBy({ apiVersion, kind }: Kind, { metadata: { name, uid } }: Resource): object {
  return { apiVersion, kind, name, uid, blockOwnerDeletion: true };
}

/** The Node of that name, even if it has gone. Its knobs say whether the janitor is down, which outlasts the Node. */
export type LastSeen = (name: string) => Node | undefined;

export function isAtWork(node: Node | undefined): boolean {
  return !['down', 'disabled'].includes(nodeSetting(node, 'janitor'));
}

/** Waits out an outage, and returns the request's node as it is then. */
export function whenAtWork(task: Task, request: Resource): Promise<Node | undefined> {
  return task.awaitNode(nodeOf(request), isAtWork);
}
