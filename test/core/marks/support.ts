import type { Node, Taint } from '../../../core/kubernetes.js';
import { permitRequestFor } from '../../../core/limits/breaker-state.js';
import type { Snapshot } from '../../../core/situation.js';
import { decide, snapshotOf, fault, gpuNode, ledgerOf, patched, policyOf, settleMarks } from '../support.js';

export const taint = (key: string, value: string, effect = 'NoSchedule'): Taint => ({ key, value, effect });
export const cordon = { shouldCordon: true };

/** Rule sets that each match the check of their name. */
export function policyWith(sets: Record<string, object>) {
  const ruleSets = Object.entries(sets).map(([name, settings]) => ({
    name,
    match: { all: [{ kind: 'HealthEvent', expression: `event.checkName == '${name}'` }] },
    ...settings,
  }));
  return policyOf({ quarantine: { ruleSets } });
}

/** Settles the marks with the quarantine permit in hand. */
export function settle(snapshot: Snapshot) {
  const request = permitRequestFor(decide(snapshot).ledger, 'quarantine');
  const permits = request ? [{ ...request, askedAt: snapshot.now, grantedAt: snapshot.now, groups: [] }] : [];
  return settleMarks({ ...snapshot, breaker: { permits } });
}

export function marked(sets: Record<string, object>, node = gpuNode()) {
  const ledger = ledgerOf(...Object.keys(sets).map((checkName) => fault({ checkName })));
  const situation = settle(snapshotOf({ ledger, node, policy: policyWith(sets) }));
  return { ...situation, node: situation.node! };
}

export function edited(node: Node, spec: object, labels = {}, annotations = {}) {
  return patched(node, { metadata: { resourceVersion: '', labels, annotations }, spec });
}
