/** From one of NVSentinel's templates to the object that it gives. */
import type { Manifest, Task } from '../../core/policy.js';
import { fillTemplate, type TemplateValues } from '../../core/template.js';
import { messageOf } from '../../core/text.js';
import { isMapping, mappingAt, merged, type Mapping } from '../../platform/mapping.js';
import { parseTheirYaml } from '../document.js';
import { suggest } from '../errors.js';
import { FUNCTIONS } from './functions.js';
import { inputsFor, SAMPLE_VALUES } from './inputs.js';
import { runGoTemplate } from './run.js';
import { parseGoTemplate, TemplateError } from './syntax.js';
import { Seals, Struct, type Member } from './values.js';

/** The object that a `resource` task creates, but for the name and labels that every request has. */
export function manifestFor(task: Task<'resource'>, values: TemplateValues): Manifest {
  const base = fillTemplate(task.template, values);
  if (!task.goTemplate) return base;
  const manifest = merged(base, render(task, values)) as Manifest;
  // The request is looked for where `template` says.
  const [expected, given] = [base, manifest].map((one) =>
    [one.apiVersion, one.kind, mappingAt(one, 'metadata').namespace].filter(Boolean).join(' '),
  );
  if (given !== expected) throw new TemplateError(`it gives a ${given}, and not a ${expected}`);
  return manifest;
}

export function render(task: Task<'resource'>, values: TemplateValues): Mapping {
  const seals = new Seals();
  const sealed = sealedObject(task.goTemplate?.text ?? '', inputsFor(task, values, seals), seals);
  return mapTexts(sealed, (text) => seals.open(text)) as Mapping;
}

export function sealedObject(text: string, inputs: Struct, seals: Seals): Mapping {
  const yaml = runGoTemplate(parseGoTemplate(text.replace(/\r\n?/g, '\n')), inputs, seals);
  try {
    const [first] = parseTheirYaml('its output', Buffer.from(yaml));
    if (isMapping(first)) return first;
  } catch (error) {
    throw new TemplateError(messageOf(error));
  }
  throw new TemplateError('it gives no object');
}

/** Keys too. */
export function mapTexts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapTexts(item, change)]));
}

/** Throws at a mistake that no event could make right, also in a branch that is seldom taken. */
export function checkGoTemplate(text: string): void {
  const { names } = parseGoTemplate(text);
  const task = { template: { apiVersion: 'v1', kind: '' } } as Task<'resource'>;
  const known = {
    function: ['and', 'or', ...FUNCTIONS.keys()],
    field: [...new Set(['Number', ...fieldsIn(inputsFor(task, SAMPLE_VALUES, new Seals()))])],
  };
  names.forEach(({ kind, name, line }, index) => {
    // The keys of a map can be written as fields.
    const mayBeKey = /^[^A-Z]/.test(name) ? /Metadata|PodsToDrain/.test(text) : names[index - 1]?.name === 'Metadata';
    if ((kind === 'field' && mayBeKey) || known[kind].includes(name.replace(/^Get/, ''))) return;
    throw new TemplateError(`line ${line}: there is no ${kind} ${name}; ${suggest(name, known[kind])}`);
  });
}

function fieldsIn(member: Member): string[] {
  if (Array.isArray(member)) return member.flatMap(fieldsIn);
  if (!(member instanceof Struct)) return [];
  return Object.entries(member.members).flatMap(([name, inner]) => [name, ...fieldsIn(inner)]);
}
