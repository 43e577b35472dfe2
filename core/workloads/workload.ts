/** The pods that stand or fall together. */
export interface Workload {
  /** Such as `JobSet`, or else the kind of the pods' owner. */
  kind: string;
  namespace: string;
  name: string;
}

/** As in `JobSet team-a/llm`. It is also what tells one workload from another. */
export function workloadName({ kind, namespace, name }: Workload): string {
  return `${kind} ${namespace}/${name}`;
}
