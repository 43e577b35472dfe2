/** The overrides of NVSentinel's connector. Its expressions see an event otherwise than its rule sets do, and than ours. */
import { z } from 'zod';
import { Predicate } from '../../config/cel/predicate.js';
import { flag, text } from '../../config/fields.js';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import { isMapping, mappingAt, type Mapping } from '../../platform/mapping.js';
import { parseToml } from './documents.js';
import { freeName, theirSection, type Findings } from './findings.js';
import type { Sources } from './sources.js';

const KEY = 'platformConnector.transformers.OverrideTransformer';
const FILE = 'overrides.toml';

const rule = theirSection({
  name: text,
  when: text,
  override: theirSection({ isFatal: flag.optional(), isHealthy: flag.optional(), recommendedAction: text.optional() }),
});

const TEXT = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const ACTION = String.raw`\bevent\.recommendedAction\b`;
const METADATA = String.raw`\bevent\.metadata\b`;
const NAMES_BY_NUMBER = Object.entries(RECOMMENDED_ACTIONS).map(([name, number]) => `${number}: '${name}'`);

export function importOverrides(sources: Sources, findings: Findings): Mapping[] | undefined {
  const connector = mappingAt(sources.umbrella ?? {}, 'platformConnector');
  const stages = [connector.pipeline].flat().filter(isMapping);
  const running = stages.filter(({ enabled }) => flag.safeParse(enabled).data).map(({ name }) => name);
  const toml = sources.template(FILE);
  const values = mappingAt(mappingAt(connector, 'transformers'), 'OverrideTransformer');
  const written =
    toml === undefined || 'rules' in values
      ? { ...values, enabled: running.includes('OverrideTransformer') }
      : parseToml(FILE, Buffer.from(toml));
  if (!flag.safeParse(written.enabled).data) return undefined;

  const { rules = [] } = findings.read(KEY, { rules: z.array(rule).prefault([]) }, written) ?? {};
  const seesNode =
    !sources.umbrella || running.slice(0, running.indexOf('OverrideTransformer')).includes('MetadataAugmentor');
  const names = new Set<string>();
  const overrides = rules.flatMap(({ name, when, override }, index) => {
    const key = `${KEY}.rules.${index}`;
    const ours = inOurTerms(when, seesNode);
    const obstacle = obstacleTo(ours, override);
    if (obstacle) {
      findings.block(key, obstacle);
      return [];
    }
    const { isHealthy, ...severity } = override;
    if (isHealthy)
      findings.differ(`${key}: Its events are kept as warnings. They used to clear other faults of their check.`);
    const unique = freeName(name, (one) => names.has(one));
    names.add(unique);
    return { name: unique, when: ours, ...(isHealthy ? { isFatal: false, recommendedAction: 'NONE' } : severity) };
  });
  if (overrides.length === 0) return undefined;
  findings.differ(
    "overrides: They also apply to events from NVSentinel's store, which its connector has overridden once.",
  );
  return overrides;
}

function obstacleTo(
  when: string,
  { isHealthy, recommendedAction }: z.output<typeof rule>['override'],
): string | undefined {
  if (isHealthy === false) return 'an override cannot turn a healthy event into a fault';
  if (recommendedAction === 'CUSTOM') return 'CUSTOM names no ladder; write this override by hand';
  try {
    new Predicate(when, ['event', 'node']);
    return undefined;
  } catch (error) {
    return `its expression ${messageOf(error)}`;
  }
}

/**
 * There the action is a name, empty lists and maps are not null, and an earlier stage may have put the Node's labels
 * among the metadata. The usual forms are rewritten so that they stay easy to read.
 */
function inOurTerms(expression: string, seesNode: boolean): string {
  const numberOf = (quoted: string): string => {
    const name = quoted.slice(1, -1);
    return Object.hasOwn(RECOMMENDED_ACTIONS, name) ? String(RECOMMENDED_ACTIONS[name as 'NONE']) : quoted;
  };
  const withNumbers = (form: string): string => form.replace(new RegExp(TEXT, 'g'), numberOf);
  const ofNode = (form: string): string | undefined => {
    if (!seesNode) return undefined;
    if (form.includes('/')) return form.replace('event.metadata', 'node.metadata.labels');
    if (!/\bproviderID\b/.test(form)) return undefined;
    return /^(has|['"])/.test(form) ? 'has(node.spec.providerID)' : 'node.spec.providerID';
  };
  const orEmpty = (form: string): string =>
    form.replace('event.metadata', '(event.metadata == null ? {} : event.metadata)');
  const forms: [pattern: string, rewrite: (form: string) => string][] = [
    [String.raw`${ACTION}\s*(?:[=!]=\s*(?:${TEXT})|in\s*\[(?:\s*(?:${TEXT})\s*,?)*\s*\])`, withNumbers],
    [String.raw`(?:${TEXT})\s*[=!]=\s*${ACTION}(?!\s*\.)`, withNumbers],
    [String.raw`(?:${TEXT})\s+in\s+${METADATA}(?!\s*[.[])`, (form) => ofNode(form) ?? orEmpty(form)],
    [String.raw`${METADATA}\[\s*(?:${TEXT})\s*\]`, (form) => ofNode(form) ?? form],
    [String.raw`has\(${METADATA}\.\w+\)|${METADATA}\.providerID\b`, (form) => ofNode(form) ?? orEmpty(form)],
    [String.raw`has\(event\.\w+\)|${TEXT}`, (form) => form],
    [ACTION, () => `{${NAMES_BY_NUMBER.join(', ')}}[int(event.recommendedAction)]`],
    [METADATA, orEmpty],
    [String.raw`\bevent\.errorCode\b`, () => '(event.errorCode == null ? [] : event.errorCode)'],
  ];
  const anyForm = new RegExp(forms.map(([pattern]) => `(${pattern})`).join('|'), 'g');
  return expression.trim().replace(anyForm, (form: string, ...groups: unknown[]) => {
    return forms[groups.findIndex((group) => group !== undefined)]?.[1](form) ?? form;
  });
}
