/** Helpers for YAML, TOML and JSON that is parsed but not yet checked. */
export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The same for a key in camel case, snake case or any other. */
export function bareKey(key: string): string {
  return key.replace(/[_-]/g, '').toLowerCase();
}

export function respelled(written: Mapping, names: string[]): Mapping {
  const bySpelling = new Map(names.map((name) => [bareKey(name), name]));
  return Object.fromEntries(
    Object.entries(written).map(([key, value]) => [bySpelling.get(bareKey(key)) ?? key, value]),
  );
}

/** As Helm lays one file of values over another: mappings merge, and all else is replaced. */
export function merged(base: Mapping, over: Mapping): Mapping {
  const entries = Object.entries(over).map(([key, value]): [string, unknown] => {
    const below = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isMapping(below) && isMapping(value) ? merged(below, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

export function mappingAt(parent: Mapping, key: string): Mapping {
  const value = parent[key];
  return isMapping(value) ? value : {};
}
