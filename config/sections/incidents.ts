import { z } from 'zod';
import { isLabelValue } from '../../core/selector.js';
import { EventFilter } from '../cel/event-filter.js';
import { distinctList, numeric, positiveDuration, readWith, section, text, textThat } from '../fields.js';
import { labelKey } from '../labels.js';

const overEvent = text.transform(readWith((expression) => new EventFilter(expression)));

export const incidents = distinctList(
  section({
    name: textThat(
      (name) => name !== '' && isLabelValue(name),
      "a name of up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
    ).describe("Unique; each incident's name begins with it."),
    topologyKey: labelKey.describe('Nodes with the same value of this label are compared with each other.'),
    when: overEvent.describe('A CEL expression over event: which faults are related.'),
    nodes: numeric(z.int().min(2)).prefault(3).describe('So many nodes with a related fault are an incident.'),
    within: positiveDuration.prefault('2m').describe('How close their reports must be. Each repair waits this long.'),
    cause: overEvent.optional().describe('A CEL expression over event: the report of the node that is at fault.'),
  }),
  ({ name }) => name,
);

export type WrittenIncidentRule = z.output<typeof incidents>[number];
