import { z } from 'zod';
import { isLabelKey } from '../../core/selector.js';
import { messageOf } from '../../core/text.js';
import { anyText, choice, distinctList, duration, flag, numeric, section, text, textThat } from '../fields.js';
import { label, labelKey, labelValue, taintEffect } from '../labels.js';
import { compileRule, conditionName } from '../rules.js';

const CORDON_ON_FATAL = {
  name: 'fatal fault',
  match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] },
  cordon: { shouldCordon: true },
};

export const OPT_OUT_LABELS = [
  { key: 'lazaret.dev/managed', value: 'false' },
  { key: 'k8saas.nvidia.com/ManagedByNVSentinel', value: 'false' },
  { key: 'nvsentinel.dgxc.nvidia.com/managed', value: 'false' },
];

const rule = section({
  kind: choice(['HealthEvent', 'Node']).describe('HealthEvent sees the variable event, and Node sees node.'),
  expression: text.describe('A CEL expression that gives true or false.'),
}).transform(({ kind, expression }, context) => {
  try {
    return compileRule(kind, expression);
  } catch (error) {
    context.addIssue({ code: 'custom', path: ['expression'], message: messageOf(error) });
    return z.NEVER;
  }
});

const ruleSet = section({
  name: text.describe('Unique; shown as the reason for a quarantine.'),
  enabled: flag.prefault(true).describe('Whether the set is used.'),
  version: z.union([z.string(), z.number()]).optional().describe('For your own records.'),
  priority: numeric(z.int()).prefault(0).describe('The highest wins when sets disagree on a taint or label.'),
  match: section({
    all: z.array(rule).prefault([]).describe('The set matches if all of these hold.'),
    any: z.array(rule).prefault([]).describe('The set also matches if one of these holds.'),
  })
    .refine(({ all, any }) => all.length + any.length > 0, 'needs a rule under all or any')
    .describe('Which faults the set applies to.'),
  for: duration.prefault('0s').describe('How long the set must have had matching faults.'),
  clearedBy: choice(['monitor', 'repair']).prefault('monitor').describe('What ends a matching fault.'),
  cordon: section({ shouldCordon: flag.prefault(false) })
    .optional()
    .describe('Whether to cordon. Only a cordoned node is drained and repaired.'),
  taint: section({
    key: labelKey,
    value: labelValue.optional().transform((value) => value || undefined),
    effect: taintEffect.prefault('NoSchedule'),
  })
    .optional()
    .describe('A taint that the node has while the set matches.'),
  label: label.optional().describe('A label that the node has while the set matches.'),
}).refine((set) => set.cordon ?? set.taint ?? set.label, 'does nothing; give it a cordon, a taint or a label');

export const quarantine = section({
  labelPrefix: textThat(
    (prefix) => isLabelKey(`${prefix}cordon-timestamp`),
    'the start of a label key, such as example.com/',
  )
    .prefault('k8saas.nvidia.com/')
    .describe('Goes before the labels cordon-by, cordon-reason and cordon-timestamp.'),
  skipNodeLabels: z.array(label).prefault(OPT_OUT_LABELS).describe('Nothing is done to a node with one of these.'),
  serialEntityTypes: z.array(text).prefault(['GPU_UUID']).describe('Entity types that change when a part is swapped.'),
  ruleSets: distinctList(ruleSet, ({ name }) => name)
    .prefault([CORDON_ON_FATAL])
    .describe('Which faults count, and how they mark a node.'),
});

export const conditions = distinctList(
  section({
    type: text.describe('The type of a Node condition.'),
    status: choice(['True', 'False', 'Unknown']).describe('The status that means a fault.'),
    for: duration.prefault('5m').describe('How long the condition is tolerated.'),
    clearedBy: choice(['monitor', 'repair'])
      .prefault('monitor')
      .describe('Whether a healthy status ends the fault, or only one after a repair.'),
    action: anyText.prefault('NONE').describe('A recommended action, a ladder or an action.'),
  }),
  conditionName,
);
