import { z } from 'zod';
import { anyText, flag, numeric, text } from '../../config/fields.js';
import { OPT_OUT_LABELS } from '../../config/sections/quarantine.js';
import type { Label } from '../../core/policy.js';
import type { Mapping } from '../../platform/mapping.js';
import { freeName, theirSection, type Findings } from './findings.js';
import type { Sources } from './sources.js';
import { importValidation, validation } from './validation.js';

const MODULE = 'fault-quarantine';
const OLD_LIMIT_RULE = 'maxpercentageofnodestocordon';

/** Their chart's rule sets. Its rules on the two opt-out labels are our default `skipNodeLabels`. */
const DEFAULT_RULE_SETS = Object.entries({
  'GPU fault': "event.agent == 'gpu-health-monitor' && event.componentClass == 'GPU'",
  'cloud maintenance': "event.agent == 'csp-health-monitor' && event.checkName == 'CSPMaintenance'",
  'syslog fault': "event.agent == 'syslog-health-monitor' && event.componentClass in ['GPU', 'NIC']",
  'NIC fault': "event.agent == 'nic-health-monitor'",
  'Kubernetes object fault': "event.agent == 'kubernetes-object-monitor'",
  'preflight failure': "event.agent.startsWith('preflight-')",
}).map(([name, source]) => ({
  name,
  match: { all: [{ kind: 'HealthEvent', expression: `event.isFatal && ${source}` }] },
  cordon: { shouldCordon: true },
}));

const bound = numeric(z.number().min(0));
const label = theirSection({ key: anyText.prefault(''), value: anyText.prefault('') });
const rules = z
  .array(theirSection({ kind: text, expression: text.transform((written) => written.trim()) }))
  .prefault([]);
const gpuNodeLabel = z
  .union([anyText, label.transform(({ key, value }) => (value ? `${key}=${value}` : key))])
  .optional();

const SETTINGS = {
  dryRun: flag.optional(),
  labelPrefix: anyText.optional(),
  gpuNodeLabel,
  skipNodeLabels: z.array(label).optional(),
  circuitBreaker: theirSection({
    enabled: flag.prefault(true),
    percentage: bound.prefault(50),
    maxNodes: bound.prefault(0),
    duration: anyText.prefault('5m'),
    maxCordonedNodes: bound.prefault(0),
    maxCordonedPercentage: bound.prefault(0),
    gpuNodeLabel,
  }).prefault({}),
  ruleSets: z
    .array(
      theirSection({
        name: anyText.prefault(''),
        enabled: flag.prefault(true),
        version: z.unknown().optional(),
        priority: numeric(z.int()).prefault(0),
        match: theirSection({ all: rules, any: rules }).prefault({}),
        cordon: theirSection({ shouldCordon: flag.prefault(false) }).prefault({}),
        taint: theirSection({
          key: anyText.prefault(''),
          value: anyText.optional(),
          effect: anyText.optional(),
        }).optional(),
        label: label.optional(),
      }),
    )
    .prefault(DEFAULT_RULE_SETS),
  validation,
};

type Settings = z.output<z.ZodObject<typeof SETTINGS>>;

export function importQuarantine(sources: Sources, findings: Findings): Mapping {
  const written = sources.modules[MODULE] ?? {};
  // To Helm, null removes the chart's own.
  const settings = findings.read(MODULE, SETTINGS, written.ruleSets === null ? { ...written, ruleSets: [] } : written);
  if (!settings) return {};
  const { labelPrefix, circuitBreaker, dryRun } = settings;
  const { enabled, percentage, maxNodes, duration, maxCordonedNodes, maxCordonedPercentage } = circuitBreaker;
  const nodeSelector = circuitBreaker.gpuNodeLabel ?? settings.gpuNodeLabel ?? 'nvidia.com/gpu.present=true';
  const { ruleSets, percentages } = importRuleSets(settings, findings);

  if (enabled && percentage + maxNodes + maxCordonedNodes + maxCordonedPercentage === 0) {
    findings.problems.push(`${MODULE}.circuitBreaker: is enabled, but all its bounds are 0`);
  }
  const caps = [
    ...(enabled && maxCordonedNodes > 0 ? [maxCordonedNodes] : []),
    ...(enabled && maxCordonedPercentage > 0 ? [`${maxCordonedPercentage}%`] : []),
    ...percentages.map((share) => `${share}%`),
  ];
  findings.differ(
    'breaker: The node that would pass the limit trips it and is not cordoned. Releases go on after a trip.',
  );
  if (enabled) findings.differ('breaker: As in NVSentinel, a slow wave does not trip it. Consider longWindow.');
  findings.differ(
    'budgets: As in NVSentinel, any number of nodes may be drained and repaired at once. Consider maxDisrupting.',
  );
  if (caps.length > 0)
    findings.differ(
      'budgets: The bound on cordoned nodes holds new ones until others are released, and trips nothing.',
    );
  findings.differ('quarantine: Marks follow the faults that count now, and an opt-out label also stops a release.');

  const skipNodeLabels = importOptOuts(settings, written.ruleSets === undefined, findings);
  return {
    dryRun,
    quarantine: { labelPrefix, skipNodeLabels, ruleSets },
    breaker: { enabled, percentage: percentage || 100, maxNodes, duration, nodeSelector },
    budgets: [...new Set(caps)].map((cap) => ({
      name: `at most ${cap} cordoned`,
      selector: nodeSelector,
      maxQuarantined: cap,
    })),
    recovery: importValidation(settings.validation, sources, findings),
  };
}

/** The oldest releases limit cordons by a rule of its own kind, which becomes a budget. */
function importRuleSets(settings: Settings, findings: Findings): { ruleSets: Mapping[]; percentages: number[] } {
  const percentages: number[] = [];
  const names = new Set<string>();
  const ruleSets = settings.ruleSets.flatMap(({ enabled, priority, match, cordon, taint, label, ...set }, index) => {
    const name = freeName(set.name.trim() || 'rule set', (candidate) => names.has(candidate));
    names.add(name);
    const isLimit = ({ kind }: { kind: string }): boolean => kind.toLowerCase() === OLD_LIMIT_RULE;
    for (const rule of enabled ? [...match.all, ...match.any].filter(isLimit) : []) {
      const share = Number(/^maxPercentageOfNodesToCordon\s*<=?\s*(\d+(?:\.\d+)?)$/.exec(rule.expression)?.[1]);
      if (Number.isNaN(share) || match.any.includes(rule)) {
        findings.block(`${MODULE}.ruleSets.${index}`, `its ${rule.kind} rule is not a plain upper bound under all`);
      } else if (share < 100) percentages.push(share);
    }
    const blocks = Object.entries(match).map(([key, block]) => [key, block.filter((rule) => !isLimit(rule))] as const);
    const filled = blocks.filter(([, block]) => block.length > 0);
    if (filled.length === 0 || !(cordon.shouldCordon || taint?.key || label?.key)) {
      findings.differ(`quarantine.ruleSets: "${name}" has no rules or no effect, and is left out.`);
      return [];
    }
    if (enabled && !cordon.shouldCordon)
      findings.differ(`quarantine.ruleSets: "${name}" does not cordon, so its nodes are neither drained nor repaired.`);
    return {
      name,
      ...(!enabled && { enabled }),
      ...(priority !== 0 && { priority }),
      match: Object.fromEntries(filled),
      cordon,
      ...(taint?.key && { taint }),
      ...(label?.key && { label }),
    };
  });
  return { ruleSets, percentages };
}

/**
 * Their two opt-out labels are rules on the Node. Here a rule that ceases to match releases its node, so a label that any
 * rule names stays an opt-out, which keeps the node as it is.
 */
function importOptOuts(
  { skipNodeLabels: given, ruleSets }: Settings,
  byDefault: boolean,
  findings: Findings,
): Label[] | undefined {
  const [own, ...theirs] = OPT_OUT_LABELS;
  const inUse = ruleSets.filter(({ enabled }) => enabled);
  const setsNaming = ({ key }: Label): number =>
    inUse.filter(({ match }) => byDefault || JSON.stringify(match).includes(key)).length;
  const isGiven = ({ key, value }: Label): boolean => !!given?.some((one) => one.key === key && one.value === value);
  const kept = theirs.filter((label) => !isGiven(label) && (!given || setsNaming(label) > 0));
  for (const label of kept.filter((one) => given ?? setsNaming(one) < inUse.length)) {
    const why = given
      ? 'is not in your list, but rule sets look for it, so it stays an opt-out'
      : 'opts a node out of all rule sets, though some of yours do not look for it';
    findings.differ(`quarantine.skipNodeLabels: ${label.key}=${label.value} ${why}.`);
  }
  findings.differ(`quarantine.skipNodeLabels: ${own?.key}=${own?.value} opts a node out too.`);
  return given && [...OPT_OUT_LABELS.filter((label) => label === own || kept.includes(label)), ...given];
}
