/** The commands that a node's status suggests. */

export function releaseCommand(node: string): string {
  return `lazaret release ${node} --reason TEXT`;
}

export function forceCommand(node: string): string {
  return `lazaret drain ${node} --force --reason TEXT`;
}

export function abandonCommand(node: string): string {
  return `lazaret abandon ${node} --reason TEXT`;
}
