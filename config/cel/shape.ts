/** What is known of a CEL value before there is an event to try it on. */
export interface Shape {
  /** CEL's name for the type, or `dyn` if it is not known. */
  type: string;
  nullable?: boolean;
  /** A list's entries, or the values of a map whose keys are text. */
  item?: Shape;
  /** The only keys that a map can have. */
  fields?: Record<string, Shape>;
  /** The only values that it can have, by name. */
  values?: Record<string, string | number>;
  /** The value, if it is written out. */
  literal?: string | number | boolean;
  /** The entries of a list that is written out. */
  entries?: Shape[];
  /** What a condition can give, if not both. None means that the expression always fails. */
  outcomes?: boolean[];
  /** What people expect of a field, and get wrong. */
  caveat?: string;
  /** Keys that people expect in a map, each with what to do instead. */
  lacks?: Record<string, string>;
}

export const ANY: Shape = { type: 'dyn' };
export const TEXT: Shape = { type: 'string' };
export const NUMBER: Shape = { type: 'double' };
export const CONDITION: Shape = { type: 'bool' };
export const FAILURE: Shape = { type: 'dyn', outcomes: [] };

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  int: 'a number',
  uint: 'a number',
  double: 'a number',
  bool: 'true or false',
  list: 'a list',
  map: 'a map',
  null_type: 'null',
};

/** Values can be equal only if this is, so all types of numbers read alike. */
export function kindOf({ type }: Shape): string {
  return TYPE_WORDS[type] ?? `of the type ${type}`;
}

export function outcomesOf({ outcomes = [true, false] }: Shape): boolean[] {
  return outcomes;
}

export function fails(shape: Shape): boolean {
  return outcomesOf(shape).length === 0;
}

export function conditionThat(canBeTrue: boolean, canBeFalse: boolean): Shape {
  return { type: 'bool', outcomes: [true, false].filter((outcome) => (outcome ? canBeTrue : canBeFalse)) };
}

/** What holds for a value that is one of these. */
export function oneOf(shapes: (Shape | undefined)[]): Shape {
  const possible = [...new Set(shapes)].filter((shape): shape is Shape => shape !== undefined && !fails(shape));
  const [first = FAILURE] = possible;
  if (possible.length <= 1) return first;
  if (possible.some(({ type }) => type !== first.type)) return ANY;
  const items = possible.map(({ item, entries }) => (entries?.length === 0 ? undefined : (item ?? ANY)));
  return {
    type: first.type,
    nullable: possible.some(({ nullable }) => nullable),
    ...(first.type === 'list' && items.some(Boolean) && { item: oneOf(items) }),
    outcomes: [...new Set(possible.flatMap(outcomesOf))],
  };
}

/** Each field at any depth, with the way to it. */
export function fieldsUnder(path: string, { fields = {} }: Shape): { path: string; name: string; shape: Shape }[] {
  return Object.entries(fields).flatMap(([name, shape]) => [
    { path: `${path}.${name}`, name, shape },
    ...fieldsUnder(`${path}.${name}`, shape),
  ]);
}

/** As it is written in CEL. */
export function written(literal: Shape['literal']): string {
  return typeof literal === 'string' ? `'${literal}'` : String(literal);
}
