/** Carries one of their Go templates over: as one of ours where that says the same, and else as it is. */
import { actionOf, askingFor, SAMPLE_VALUES, settingsOf } from '../../config/go-template/inputs.js';
import { checkGoTemplate, mapTexts, render, sealedObject } from '../../config/go-template/manifest.js';
import { TemplateError } from '../../config/go-template/syntax.js';
import { Seals, Struct } from '../../config/go-template/values.js';
import type { GoTemplate, Manifest, Task } from '../../core/policy.js';
import { isMapping, mappingAt, type Mapping } from '../../platform/mapping.js';

export interface Target {
  apiGroup: string;
  version: string;
  kind: string;
  namespace?: string;
  /** The recommended or custom action that the resource is for. A drain or a validation is for any. */
  action?: string;
  impactedEntityScope?: string;
  tests?: string[];
}

export interface Converted {
  template: Manifest;
  goTemplate?: GoTemplate;
}

const ENTITY_LISTS = new Map([
  ['GPU_UUID', 'gpuUuids'],
  ['PCI', 'pciBusIds'],
]);

/** Throws with the reason if the result would not be the same resource. */
export function convertTemplate(written: string, target: Target): Converted {
  const text = written.replace(/\r\n?/g, '\n');
  checkGoTemplate(text);
  const task = taskFor(text, target);
  const sample = render(task, SAMPLE_VALUES);
  const { apiVersion = task.template.apiVersion, kind = target.kind } = sample;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') throw new Error('its apiVersion or kind is no text');
  const { name, namespace = target.namespace } = mappingAt(sample, 'metadata');
  if (target.action && name === SAMPLE_VALUES.node) {
    throw new Error(
      'it is named after the node, so its controller may depend on that name, and Lazaret chooses its own; a medik8s remediator takes provider: template',
    );
  }

  const head = { apiVersion, kind, ...(!!namespace && { metadata: { namespace } }) };
  const plain = plainTemplate(task, target);
  if (plain) {
    const { metadata, ...rest } = plain;
    const { labels, annotations } = mappingAt(plain, 'metadata');
    const kept = Object.entries({ namespace, labels, annotations }).filter(([, value]) => value);
    return { template: { ...head, ...(kept.length > 0 && { metadata: Object.fromEntries(kept) }), ...rest } };
  }
  const implied = settingsOf({ template: head });
  const inputs = Object.entries(task.goTemplate?.inputs ?? {}).filter(
    ([input, value]) =>
      text.includes(input === 'RecommendedActionName' ? 'RecommendedAction' : `.${input}`) && value !== implied[input],
  );
  return { template: head, goTemplate: { text: withoutLicence(text), inputs: Object.fromEntries(inputs) } };
}

/** So that Lazaret reads no variables into text that is not its own. */
export function withBracesKept(text: string): string {
  return text.replace(/\{\{[^{}]*\}\}/g, '\\$&');
}

function taskFor(text: string, target: Target): Task<'resource'> {
  const { apiGroup, version, kind, namespace = '', tests = [], action, impactedEntityScope } = target;
  const inputs = { ApiGroup: apiGroup, Version: version, Kind: kind, Namespace: namespace, Tests: tests };
  const template = { apiVersion: [apiGroup, version].filter(Boolean).join('/'), kind };
  const goTemplate = { text, inputs: { ...inputs, ...(action && { RecommendedActionName: action }) } };
  return { provider: 'resource', template, goTemplate, impactedEntityScope, timeout: 0, success: [], failure: [] };
}

/** Runs it with our variables for inputs. Undefined if it needs others, or looks into one. */
function plainTemplate(task: Task<'resource'>, { action, impactedEntityScope = '' }: Target): Mapping | undefined {
  const seals = new Seals();
  const [node, name] = [seals.later('node'), seals.later('name')];
  const list = ENTITY_LISTS.get(impactedEntityScope.toUpperCase());
  const device = seals.later('');
  const { recommendedAction, customRecommendedAction } = askingFor(action ?? '');
  const asked = action && { RecommendedAction: actionOf(recommendedAction) };
  const inputs = new Struct({
    ...settingsOf(task),
    ...asked,
    NodeName: node,
    HealthEventID: name,
    EventID: name,
    SessionID: name,
    ImpactedEntityScopeValue: impactedEntityScope && device,
    HealthEvent: new Struct({
      ...asked,
      ...(action && { CustomRecommendedAction: customRecommendedAction }),
      Id: name,
      NodeName: node,
      Agent: seals.later('agent'),
      CheckName: seals.later('checkName'),
      Message: seals.later('message'),
    }),
  });

  const spell = (variable: string, inQuotes: boolean): string => {
    if (variable === '' || inQuotes) throw new TemplateError('our templates cannot say this');
    return `{{ ${variable} }}`;
  };
  // A list of the one device becomes that of all the faults' devices.
  const convert = (value: unknown): unknown => {
    if (Array.isArray(value))
      return list && value.length === 1 && value[0] === device ? `{{ ${list} }}` : value.map(convert);
    if (!isMapping(value)) return mapTexts(value, (text) => seals.open(withBracesKept(text), spell));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [seals.open(key), convert(item)]));
  };
  try {
    return convert(sealedObject(task.goTemplate?.text ?? '', inputs, seals)) as Mapping;
  } catch (error) {
    if (error instanceof TemplateError) return undefined;
    throw error;
  }
}

function withoutLicence(text: string): string {
  return text.replace(/^# Copyright[^{\n]*\n(#[^{\n]*\n)*\s*\n/, '');
}
