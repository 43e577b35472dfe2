/** One Node object through time, as far as rules see it. */
import type { Node, StringMap } from '../../core/kubernetes.js';
import { filterMap } from '../../core/marks/record.js';
import type { Policy, RuleSet } from '../../core/policy.js';
import { canonical } from '../../core/text.js';
import { optOutLabelsOf, type OptOutChange } from './opt-out-log.js';
import { unmarked } from './their-marks.js';

/** The opt-out labels that their chart's rule sets read. They know only the value `false`. */
const THEIR_OPT_OUTS = ['k8saas.nvidia.com/ManagedByNVSentinel', 'nvsentinel.dgxc.nvidia.com/managed'];

export class Machine {
  private readonly base: Node;
  private readonly changes: OptOutChange[];
  /** Without anyone's marks, and with the opt-out labels of the time. */
  node: Node;

  /** Without a Node, it stands for the machines of this name that have gone. */
  constructor(name: string, node: Node | undefined, changes: OptOutChange[], policy: Policy) {
    const gone = {
      metadata: { name, uid: '', resourceVersion: '', creationTimestamp: '1970-01-01T00:00:00Z' },
      spec: {},
    };
    const { metadata, ...rest } = unmarked(node ?? gone);
    const present = node ? optOutLabelsOf(node, policy) : {};
    this.base = { ...rest, metadata: { ...metadata, labels: filterMap(metadata.labels, (key) => !(key in present)) } };
    this.node = this.base;
    const last = changes.at(-1);
    const isUnnoted = node && canonical(present) !== canonical(last?.labels ?? {});
    this.changes = [...changes, ...(isUnnoted ? [{ after: last?.by ?? 0, by: Infinity, labels: present }] : [])];
  }

  get nextChangeAt(): number {
    return this.changes[0]?.by ?? Infinity;
  }

  /** Whether NVSentinel's default rule sets pass it over. */
  get isOptedOutForThem(): boolean {
    return keepsThemOff(this.node.metadata.labels ?? {});
  }

  change(): void {
    const { metadata } = this.base;
    const labels = { ...metadata.labels, ...this.changes.shift()?.labels };
    this.node = { ...this.base, metadata: { ...metadata, labels } };
  }

  /** Gives it the labels that it has now. */
  catchUp(): void {
    while (this.changes.length > 0) this.change();
  }

  /**
   * Nobody saw the very moment of a change. Within its bounds, what NVSentinel did with a fault tells whether it had
   * happened. One that they cannot show is taken to have. Returns whether it had.
   */
  changeIfShown(at: number, wasTaken: boolean): boolean {
    const [next] = this.changes;
    if (!next || at <= next.after) return false;
    const keptOff = keepsThemOff(next.labels);
    const isShown = keptOff === this.isOptedOutForThem || keptOff !== wasTaken;
    if (isShown) this.change();
    return isShown;
  }
}

/** For a Node that has gone. That they quarantined it shows that it met the rules on the Node. */
export function withoutNodeRules(policy: Policy): Policy {
  const ruleSets = policy.quarantine.ruleSets.map((ruleSet): RuleSet => {
    const evaluate: RuleSet['evaluate'] = (event) => {
      const verdict = ruleSet.evaluate(event, undefined);
      return verdict.result === 'unknown' ? { ...verdict, result: 'match' } : verdict;
    };
    return { ...ruleSet, evaluate };
  });
  return { ...policy, quarantine: { ...policy.quarantine, ruleSets } };
}

function keepsThemOff(labels: StringMap): boolean {
  return THEIR_OPT_OUTS.some((key) => labels[key] === 'false');
}
