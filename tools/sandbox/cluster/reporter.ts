import type { Condition, Resource } from '../../../core/kubernetes.js';
import type { Collection } from '../../../platform/kube/paths.js';
import { timestamp } from './status.js';
import type { Task } from './task.js';

/** Writes one object's status. A condition stays until one of its type replaces it. */
export class Reporter {
  private readonly conditions: Map<string, Condition>;

  constructor(
    private readonly task: Task,
    private readonly kind: Collection,
    private readonly object: Resource,
  ) {
    this.conditions = new Map(object.status?.conditions?.map((known) => [known.type, known]));
  }

  write(fields: object, ...changed: Condition[]): Promise<void> {
    for (const one of changed) this.conditions.set(one.type, one);
    return this.task.setStatus(this.kind, this.object, { ...fields, conditions: [...this.conditions.values()] });
  }

  finish(fields: object, ...changed: Condition[]): Promise<void> {
    return this.write({ ...fields, completionTime: timestamp() }, ...changed);
  }
}
