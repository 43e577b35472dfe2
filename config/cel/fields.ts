/** Finds fields that do not exist, and what was probably meant. */
import { nearest, suggest } from '../errors.js';
import type { Operand } from './equality.js';
import { ANY, fieldsUnder, kindOf, written, type Shape } from './shape.js';

/** The field's shape, or why there is no such field. */
export function fieldOf(owner: Operand, name: string): Shape | string {
  const { type, fields, item } = owner.shape;
  if (type === 'dyn' || (type === 'map' && !fields)) return item ?? ANY;
  if (fields && Object.hasOwn(fields, name)) return fields[name] ?? ANY;
  const what = fields ? '' : `is ${kindOf(owner.shape)}, and `;
  return `${owner.text} ${what}has no field ${name}; ${remedyFor(owner, name)}`;
}

/** A name that is no variable may be a field or an enum's value that stands alone. */
export function unknownName(name: string, variables: Record<string, Shape>): Error {
  const names = Object.keys(variables);
  const fields = Object.entries(variables).flatMap(([variable, shape]) => fieldsUnder(variable, shape));
  const value = fields.find(({ shape }) => Object.hasOwn(shape.values ?? {}, name))?.shape.values?.[name];
  const meant =
    value === undefined ? (fields.find((field) => field.name === name)?.path ?? nearest(name, names)) : written(value);
  const hint = meant ? `; did you mean ${meant}?` : '';
  return new Error(`uses ${name}, but a rule of this kind sees only ${names.join(' and ')}${hint}`);
}

function remedyFor({ shape, text }: Operand, name: string): string {
  if (Object.hasOwn(shape.lacks ?? {}, name)) return shape.lacks?.[name] ?? '';
  if (shape.fields) {
    const all = fieldsUnder(text, shape);
    const listed = all.find((field) => Object.hasOwn(field.shape.item?.fields ?? {}, name));
    const near = nearest(name, Object.keys(shape.fields));
    const meant =
      all.find((field) => field.name === name)?.path ??
      (listed ? `${listed.path}.exists(one, one.${name} == ...)` : near && `${text}.${near}`);
    return meant ? `did you mean ${meant}?` : suggest(name, Object.keys(shape.fields));
  }
  if (['size', 'length'].includes(name)) return `did you mean ${text}.size()?`;
  if (shape.type === 'list')
    return `did you mean ${text}.exists(one, one${shape.item?.fields ? `.${name}` : ''} == ...)?`;
  return "a key with a dot is written as in labels['example.com/key']";
}
