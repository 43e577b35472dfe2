/** The settings of each provider, which actions and other tasks are made from. */
import { z } from 'zod';
import type { StatusCheck } from '../../core/kubernetes.js';
import type { Manifest } from '../../core/policy.js';
import { TEMPLATE_VARIABLES, unknownVariables } from '../../core/template.js';
import { urlProblem } from '../../core/web.js';
import { isMapping } from '../../platform/mapping.js';
import type { SecretSource } from '../../platform/secrets.js';
import { quote, suggest } from '../errors.js';
import {
  anyText,
  choice,
  flag,
  readWith,
  section,
  spelledAs,
  text,
  textThat,
  withoutNulls,
  type Field,
} from '../fields.js';
import { checkGoTemplate } from '../go-template/manifest.js';
import { objectName } from '../labels.js';

const apiVersion = textThat((value) => /^([a-z0-9.-]+\/)?[a-z0-9]+$/.test(value), 'an API version, such as batch/v1');
const kind = textThat((value) => /^[A-Za-z][A-Za-z0-9]*$/.test(value), 'a kind, such as RebootNode');

function checkVariables(template: Manifest, context: z.RefinementCtx): void {
  for (const name of unknownVariables(template)) {
    const message = `unknown variable ${quote(name)}; ${suggest(name, TEMPLATE_VARIABLES)}`;
    context.addIssue({ code: 'custom', message });
  }
}

const jobManifest = z.looseObject({
  apiVersion: z.literal('batch/v1').prefault('batch/v1'),
  kind: z.literal('Job').prefault('Job'),
  spec: z.looseObject({
    template: z.looseObject({ spec: z.looseObject({ containers: z.array(z.looseObject({})).min(1) }) }),
  }),
});

const goTemplate = section({
  text: text.superRefine(readWith(checkGoTemplate)).describe("In the language of Go's text/template."),
  inputs: z
    .record(text, z.union([anyText, z.array(anyText)]))
    .prefault({})
    .describe('Inputs that are settings, such as Tests.'),
});

const statusCheck = section({
  condition: text.optional().describe('The type of a status condition.'),
  status: choice(['True', 'False', 'Unknown']).optional().describe('Its status; True if not given.'),
  phase: text.optional().describe('A value of status.phase.'),
}).transform(
  readWith(({ condition, status, phase }): StatusCheck => {
    if (condition && !phase) return { condition, status: status ?? 'True' };
    if (phase && !condition && !status) return { phase };
    throw new Error('needs either a condition, with an optional status, or a phase');
  }),
);

const webUrl = text.superRefine((written, context) => {
  const problem = urlProblem(written);
  if (problem) context.addIssue(problem);
});

export const endpointKeys = {
  url: webUrl.describe('Where the signed request goes.'),
  secretFile: text.optional().describe('A file that holds the signing secret.'),
  secretEnv: text
    .refine((name) => /^[A-Za-z_]\w*$/.test(name), 'must be the name of a variable, not the secret itself')
    .optional()
    .describe('The name of an environment variable that holds the signing secret.'),
};

export function checkSecret({ secretFile, secretEnv }: SecretSource, context: z.RefinementCtx): void {
  if ((secretFile === undefined) === (secretEnv === undefined)) {
    context.addIssue('needs exactly one of secretFile and secretEnv');
  }
}

export const providerKeys = {
  resource: {
    provider: z.literal('resource').prefault('resource'),
    template: z.looseObject({ apiVersion, kind }).superRefine(checkVariables).describe('The object to create.'),
    goTemplate: goTemplate.optional().describe("One of NVSentinel's templates, which gives the rest of the object."),
    success: z.array(statusCheck).min(1).describe('It has succeeded when one of these holds.'),
    failure: z.array(statusCheck).prefault([]).describe('It has failed when one of these holds.'),
  },
  karpenter: {
    provider: z.literal('karpenter'),
    force: flag.prefault(false).describe('Whether Karpenter is told to terminate the machine without waiting.'),
  },
  template: {
    provider: z.literal('template'),
    templateRef: section({
      apiVersion,
      kind: kind.refine((name) => /.Template$/.test(name), 'must end in Template'),
      name: objectName,
      namespace: objectName.optional(),
    }).describe('A medik8s remediation template.'),
  },
  job: {
    provider: z.literal('job'),
    template: jobManifest.superRefine(checkVariables).describe('The Job to run.'),
  },
  webhook: { provider: z.literal('webhook'), ...endpointKeys },
  validator: { provider: z.literal('validator') },
};

type Variant = z.core.$ZodTypeDiscriminable;

/** One of several variants, chosen by `provider`. An entry without one is laid over `base`. */
export function byProvider<const Variants extends readonly [Variant, ...Variant[]]>(
  variants: Variants,
  base: object = { provider: 'resource' },
): Field<z.output<Variants[number]>> {
  const names = Object.keys(providerKeys);
  const complete = (written: unknown): unknown => {
    const entry = withoutNulls(written);
    if (!isMapping(entry)) return entry;
    return 'provider' in entry
      ? { ...entry, provider: spelledAs(names, entry.provider) }
      : { ...structuredClone(base), ...entry };
  };
  const union = z.discriminatedUnion('provider', variants, {
    error: (issue) => {
      const options = 'options' in issue && Array.isArray(issue.options) ? issue.options.filter(Boolean) : undefined;
      return options && `must be one of ${options.join(', ')}`;
    },
  });
  return z.preprocess(complete, union);
}
