/** Whether NVSentinel's rule sets pass over a node. Those of their chart honour the opt-out label, but a user's need not. */
import { z } from 'zod';
import { nodeAsCel } from '../../config/cel/variables.js';
import { parseDocument } from '../../config/document.js';
import { compileRule } from '../../config/rules.js';
import type { Node } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { readConfigMap, type Module } from './modules.js';

const rules = z.array(z.object({ kind: z.string(), expression: z.string() })).default([]);
const ruleSet = z.object({
  name: z.string(),
  enabled: z.boolean().default(true),
  match: z.object({ all: rules, any: rules }).prefault({}),
});

export type TheirRuleSet = z.output<typeof ruleSet>;

export async function readRuleSets(kube: Kube, { namespace, deployment }: Module): Promise<TheirRuleSet[]> {
  const where = `the ConfigMap ${namespace}/${deployment}`;
  const toml = (await readConfigMap(kube, namespace, deployment))?.['config.toml'];
  if (toml === undefined) throw new Error(`cannot tell which nodes NVSentinel acts on: ${where} has no config.toml`);
  const parsed = z
    .object({ 'rule-sets': z.array(ruleSet).default([]) })
    .safeParse(parseDocument(`${where}: config.toml`, Buffer.from(toml)));
  if (!parsed.success) throw new Error(`${where} cannot be read: ${z.prettifyError(parsed.error)}`);
  return parsed.data['rule-sets'].filter(({ enabled }) => enabled);
}

/** The names of the sets that some event could make match on this node. */
export function ruleSetsThatReach(node: Node, ruleSets: TheirRuleSet[]): string[] {
  const excludes = ({ kind, expression }: TheirRuleSet['match']['all'][number]): boolean =>
    kind === 'Node' && compileRule(kind, expression).expression.test({ node: nodeAsCel(node) }) === false;
  return ruleSets
    .filter(({ match: { all, any } }) => (all.length > 0 && !all.some(excludes)) || !any.every(excludes))
    .map(({ name }) => name);
}
