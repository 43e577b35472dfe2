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

export const TEMPLATE_VARIABLES: readonly string[] = [...TEXT_VARIABLES, ...LIST_VARIABLES];

export type TemplateValues = Record<(typeof TEXT_VARIABLES)[number], string> &
  Record<(typeof LIST_VARIABLES)[number], string[]>;

/** A backslash in front keeps the braces, for scripts that have templates of their own. */
const PLACEHOLDER = /(\\?)\{\{([^{}]*)\}\}/g;
const ONLY_A_PLACEHOLDER = /^\{\{([^{}]*)\}\}$/;

/** Fills the string values of a parsed object in one pass, so a value can add neither structure nor variables. */
export function fillTemplate<T>(template: T, values: TemplateValues): T {
  const valueOf = (written = ''): string | string[] | undefined => {
    const name = written.trim();
    return isVariable(name) ? values[name] : undefined;
  };
  return mapStrings(template, (text) => {
    const whole = valueOf(ONLY_A_PLACEHOLDER.exec(text)?.[1]);
    if (Array.isArray(whole)) return [...whole];
    return text.replace(PLACEHOLDER, (placeholder, escape: string, name: string) =>
      escape ? placeholder.slice(1) : String(valueOf(name) ?? placeholder),
    );
  }) as T;
}

export function unknownVariables(template: unknown): string[] {
  const names = new Set<string>();
  mapStrings(template, (text) => {
    for (const [, escape, name = ''] of text.matchAll(PLACEHOLDER)) if (!escape) names.add(name.trim());
  });
  return [...names].filter((name) => !isVariable(name));
}

function isVariable(name: string): name is keyof TemplateValues {
  return TEMPLATE_VARIABLES.includes(name);
}

function mapStrings(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}
