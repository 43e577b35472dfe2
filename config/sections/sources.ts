/** Faults that come from elsewhere than a monitor's health events. */
import { z } from 'zod';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { choice, distinctList, duration, flag, section, spelledAs, text } from '../fields.js';
import { selector } from '../labels.js';

const severity = {
  isFatal: flag.optional().describe('Whether the fault is fatal, which the default rule set cordons on.'),
  recommendedAction: text
    .transform((written) => String(spelledAs(Object.keys(RECOMMENDED_ACTIONS), written)))
    .optional()
    .describe('A recommended action, or the name of a ladder.'),
};

const alertRule = section({
  match: selector.prefault('').describe("A label selector over the alert's labels."),
  nodeLabel: text.prefault('node').describe("The alert's label that names the node."),
  ...severity,
  clearedBy: choice(['monitor', 'repair'])
    .prefault('monitor')
    .describe('Whether the fault ends when the alert resolves, or only with a repair.'),
});

export const alertmanager = section({
  rules: z.array(alertRule).prefault([]).describe('Which alerts are faults. The first rule that matches applies.'),
  lag: duration.prefault('5m').describe('How long an alert may still be sent as firing after its cause has gone.'),
});

export const nodeEvents = distinctList(
  section({
    reason: text.describe("The Event's reason, which becomes the fault's check."),
    ...severity,
    healthyReason: text.optional().describe('An Event with this reason ends the fault, as a repair does.'),
  }).refine(({ reason, healthyReason }) => reason !== healthyReason, 'reason and healthyReason must differ'),
  ({ reason }) => reason,
);
