import { z } from 'zod';
import { parseDuration } from '../../core/duration.js';
import { duration, section, textThat } from '../fields.js';
import { labelKey } from '../labels.js';
import { isLabelKey } from '../../core/selector.js';

const labelGlob = textThat(
  (glob) => isLabelKey(glob.replace(/[*?]/g, 'x')),
  'the key of a label, in which * and ? may stand',
);

export const records = section({
  retention: duration
    .refine((length) => length >= parseDuration('365d'), 'must be at least 365d')
    .prefault('400d')
    .describe('How long the record of an episode is kept.'),
  labels: z.array(labelGlob).prefault(['*']).describe("Which of a Node's labels are kept, for lazaret report --by."),
  serialKey: labelKey.optional().describe("The label or annotation of a Node that has its machine's serial number."),
});
