const TEXT_VARIABLES = [
  'name',
  'namespace',
  'node',
  'nodeUid',
  'providerId',
  'bootId',
  'action',
  'attempt',
  'agent',
  'checkName',
  'message',
  'recommendedAction',
] as const;
const LIST_VARIABLES = ['errorCodes', 'gpuUuids', 'pciBusIds', 'pods'] as const;

const FIXED_VARIABLES: readonly string[] = [...TEXT_VARIABLES, ...LIST_VARIABLES];
/** A label of the Node, or an entry of the event's metadata. */
const LOOKUP = /^(labels|metadata)\.([^\s"'$]+)$/;

export const TEMPLATE_VARIABLES = [...FIXED_VARIABLES, 'labels.KEY', 'metadata.KEY'];

type FixedValues = Record<(typeof TEXT_VARIABLES)[number], string> & Record<(typeof LIST_VARIABLES)[number], string[]>;

/** They are stored with each request, so the large ones are there only if a template asks for them. */
export interface TemplateValues extends FixedValues {
  /** By the variable's whole name, such as `labels.pool`. */
  lookups?: Record<string, string>;
  /** For a Go template, as JSON: its metadata may have keys that MongoDB would not store. */
  event?: string;
}

export interface Lookup {
  variable: string;
  source: 'labels' | 'metadata';
  key: string;
}

/** A backslash in front keeps the braces, for scripts that have templates of their own. */
const PLACEHOLDER = /(\\?)\{\{([^{}]*)\}\}/g;
const ONLY_A_PLACEHOLDER = /^\{\{([^{}]*)\}\}$/;

/** Fills the string values of a parsed object in one pass, so a value can add neither structure nor variables. */
export function fillTemplate<T>(template: T, values: TemplateValues): T {
  const valueOf = (written = ''): string | string[] | undefined => {
    const name = written.trim();
    if (LOOKUP.test(name)) return values.lookups?.[name] ?? '';
    return isFixed(name) ? values[name] : undefined;
  };
  return mapStrings(template, (text) => {
    const whole = valueOf(ONLY_A_PLACEHOLDER.exec(text)?.[1]);
    if (Array.isArray(whole)) return [...whole];
    return text.replace(PLACEHOLDER, (placeholder, escape: string, name: string) =>
      escape ? placeholder.slice(1) : String(valueOf(name) ?? placeholder),
    );
  }) as T;
}

export function variablesIn(template: unknown): string[] {
  const names = new Set<string>();
  mapStrings(template, (text) => {
    for (const [, escape, name = ''] of text.matchAll(PLACEHOLDER)) if (!escape) names.add(name.trim());
  });
  return [...names];
}

export function unknownVariables(template: unknown): string[] {
  return variablesIn(template).filter((name) => !isFixed(name) && !LOOKUP.test(name));
}

export function lookupsIn(template: unknown): Lookup[] {
  return variablesIn(template).flatMap((variable) => {
    const [, source, key] = LOOKUP.exec(variable) ?? [];
    return key ? [{ variable, source: source as Lookup['source'], key }] : [];
  });
}

function isFixed(name: string): name is keyof FixedValues {
  return FIXED_VARIABLES.includes(name);
}

function mapStrings(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}
