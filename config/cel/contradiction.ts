/** Finds the two sides of an `&&` that want different values of one field, as when `||` was meant. */
import type { parse } from '@bufbuild/cel';
import { written, type Shape } from './shape.js';

type Syntax = ReturnType<typeof parse>['expr'];
type Demand = [path: string, value: Shape['literal']];

export function contradiction(left: Syntax | undefined, right: Syntax | undefined): string | undefined {
  const wanted = new Map(demandsOf(left));
  const [path, value] = demandsOf(right).find(([one, other]) => wanted.has(one) && wanted.get(one) !== other) ?? [];
  return (
    path && `${path} cannot be both ${written(wanted.get(path))} and ${written(value)}; did you mean || in place of &&?`
  );
}

/** What must be so for the expression to be true. */
function demandsOf(syntax: Syntax | undefined): Demand[] {
  const path = pathOf(syntax);
  if (path) return [[path, true]];
  if (syntax?.exprKind.case !== 'callExpr') return [];
  const { function: name, args } = syntax.exprKind.value;
  if (name === '_&&_') return args.flatMap(demandsOf);
  const [field] = args.flatMap((arg) => pathOf(arg) ?? []);
  const value = name === '!_' ? false : name === '_==_' ? args.flatMap((arg) => literalIn(arg) ?? [])[0] : undefined;
  return field && value !== undefined ? [[field, value]] : [];
}

function pathOf(syntax: Syntax | undefined): string | undefined {
  const kind = syntax?.exprKind;
  if (kind?.case === 'identExpr') return kind.value.name;
  if (kind?.case === 'selectExpr' && !kind.value.testOnly) {
    const owner = pathOf(kind.value.operand);
    return owner && `${owner}.${kind.value.field}`;
  }
  if (kind?.case !== 'callExpr' || kind.value.function !== '_[_]') return undefined;
  const [owner, key] = [pathOf(kind.value.args[0]), literalIn(kind.value.args[1])];
  return owner && key !== undefined ? `${owner}[${written(key)}]` : undefined;
}

function literalIn(syntax: Syntax | undefined): Shape['literal'] {
  const value = syntax?.exprKind.case === 'constExpr' ? syntax.exprKind.value.constantKind : undefined;
  if (value?.case === 'stringValue' || value?.case === 'boolValue') return value.value;
  return value?.case === 'int64Value' || value?.case === 'doubleValue' ? Number(value.value) : undefined;
}
