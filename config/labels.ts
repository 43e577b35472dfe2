import { z } from 'zod';
import type { Label } from '../core/policy.js';
import { checkSelector, isLabelKey, isLabelValue, isNodeName } from '../core/selector.js';
import { anyText, choice, readWith, section, textThat, type Field } from './fields.js';

const NAME_RULE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

export const labelKey = textThat(isLabelKey, `a valid key: an optional prefix such as example.com/, then ${NAME_RULE}`);
export const labelValue = textThat(isLabelValue, `a valid value: ${NAME_RULE}`);
export const objectName = textThat(isNodeName, "a valid name: lower-case letters, digits, '-' and '.'");
export const label: Field<Label> = section({ key: labelKey, value: labelValue.prefault('') });
export const taintEffect = choice(['NoSchedule', 'PreferNoSchedule', 'NoExecute']);

const expressionTerm = section({
  key: labelKey,
  operator: choice(['In', 'NotIn', 'Exists', 'DoesNotExist']),
  values: z.array(labelValue).prefault([]),
}).transform(
  readWith(({ key, operator, values }) => {
    const takesValues = operator === 'In' || operator === 'NotIn';
    if (takesValues !== values.length > 0) throw new Error(`${operator} ${takesValues ? 'needs' : 'takes no'} values`);
    if (takesValues) return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    return operator === 'Exists' ? key : `!${key}`;
  }),
);

const structuredSelector = section({
  matchLabels: z.record(labelKey, labelValue).prefault({}),
  matchExpressions: z.array(expressionTerm).prefault([]),
}).transform(({ matchLabels, matchExpressions }) =>
  [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...matchExpressions].join(','),
);

/** Written as for `kubectl -l` or as in a manifest; always read as the former. */
export const selector: Field<string> = z.union([anyText, structuredSelector]).transform(
  readWith((written) => {
    checkSelector(written);
    return written.trim();
  }),
);
