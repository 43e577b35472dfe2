/** The pods that stand or fall together. */
export interface Workload {
  /** Such as `JobSet`, or else the kind of the pods' owner. */
  kind: string;
  namespace: string;
  name: string;
}

/** A pod's place in one. */
export interface Membership {
  workload: Workload;
  /** Whether labels or annotations name it, and not the pod's owner. */
  isNamed: boolean;
  /** Narrows the search for its other pods. '' where no label tells them. */
  selector: string;
}

/** As in `JobSet team-a/llm`. It is also what tells one workload from another. */
export function workloadName({ kind, namespace, name }: Workload): string {
  return `${kind} ${namespace}/${name}`;
}
