/** Faults that come from elsewhere than a monitor's health events, and corrections of any source's. */
import { z } from 'zod';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import type { Severity } from '../../core/sources/severity.js';
import { Predicate } from '../cel/predicate.js';
import { choice, distinctList, duration, flag, readWith, section, spelledAs, text } from '../fields.js';
import { selector } from '../labels.js';

export const severity = {
  isFatal: flag.optional().describe('Whether the fault is fatal, which the default rule set cordons on.'),
  recommendedAction: text
    .transform((written) => String(spelledAs(Object.keys(RECOMMENDED_ACTIONS), written)))
    .optional()
    .describe('A recommended action, or the name of a ladder.'),
};

/** Whoever names a repair wants it to happen. */
export function fatalIfAsking<Entry extends Severity>(entry: Entry): Entry {
  return { ...entry, isFatal: entry.isFatal ?? (entry.recommendedAction ?? 'NONE') !== 'NONE' };
}

const alertRule = section({
  match: selector.prefault('').describe("A label selector over the alert's labels."),
  nodeLabel: text.prefault('node').describe("The alert's label that names the node."),
  ...severity,
  clearedBy: choice(['monitor', 'repair'])
    .prefault('monitor')
    .describe('Whether the fault ends when the alert resolves, or only with a repair.'),
}).transform(fatalIfAsking);

export const alertmanager = section({
  rules: z.array(alertRule).prefault([]).describe('Which alerts are faults. The first rule that matches applies.'),
  lag: duration.prefault('5m').describe('How long an alert may still be sent as firing after its cause has gone.'),
});

export const nodeEvents = distinctList(
  section({
    reason: text.describe("The Event's reason, which becomes the fault's check."),
    ...severity,
    healthyReason: text.optional().describe('An Event with this reason ends the fault, as a repair does.'),
  })
    .refine(
      ({ reason, healthyReason }) => reason.toLowerCase() !== healthyReason?.toLowerCase(),
      'reason and healthyReason must differ',
    )
    .transform(fatalIfAsking),
  ({ reason }) => reason.toLowerCase(),
);

export const overrides = distinctList(
  section({
    name: text.describe('Unique; shown with each fault that it has changed.'),
    when: text
      .transform(readWith((expression) => new Predicate(expression, ['event', 'node'])))
      .describe('A CEL expression over event and node that gives true or false.'),
    ...severity,
  }).refine(
    ({ isFatal, recommendedAction }) => isFatal !== undefined || recommendedAction !== undefined,
    'does nothing; give it isFatal or recommendedAction',
  ),
  ({ name }) => name,
);
