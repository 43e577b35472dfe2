import { celEnv, celList, celMap, isCelError, parse, plan, type CelValue } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { toWire, type HealthEvent } from '../core/event.js';
import type { Node } from '../core/kubernetes.js';
import { messageOf } from '../core/text.js';
import { isMapping } from '../platform/mapping.js';

type Syntax = ReturnType<typeof parse>['expr'];

/** Gives the expression's result, or why there is none. */
export type Predicate = (subject: CelValue) => boolean | Error;

const MAX_EXPRESSION_LENGTH = 10_000;
const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint', 'google'];
const environment = celEnv({ funcs: strings });

/** Throws if the expression is not CEL, or names anything but `variable` and known functions. */
export function compilePredicate(expression: string, variable: string): Predicate {
  const syntax = parseExpression(expression);
  checkNames(syntax, [variable]);
  const run = plan(environment, syntax);
  return (subject) => {
    const result = run({ [variable]: subject });
    if (isCelError(result)) return new Error(result.message);
    return typeof result === 'boolean' ? result : new Error('the result is neither true nor false');
  };
}

function parseExpression(expression: string): Syntax {
  if (expression.length > MAX_EXPRESSION_LENGTH) throw new Error(`is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  try {
    return parse(expression).expr;
  } catch (cause) {
    throw new Error(`is not valid CEL: ${messageOf(cause).replace('<input>:', 'at ')}`, { cause });
  }
}

function checkNames(syntax: Syntax | undefined, visible: string[]): void {
  const check = (part: Syntax | undefined): void => checkNames(part, visible);
  const kind = syntax?.exprKind;
  switch (kind?.case) {
    case 'identExpr':
      if (visible.includes(kind.value.name) || TYPE_NAMES.includes(kind.value.name)) return;
      throw new Error(`uses ${kind.value.name}, but a rule of this kind sees only ${visible[0]}`);
    case 'selectExpr':
      return check(kind.value.operand);
    case 'listExpr':
      return kind.value.elements.forEach(check);
    case 'structExpr':
      return kind.value.entries.forEach(({ keyKind, value }) => {
        if (keyKind.case === 'mapKey') check(keyKind.value);
        check(value);
      });
    case 'callExpr': {
      const { function: name, target, args } = kind.value;
      args.forEach(check);
      const namespace = target?.exprKind.case === 'identExpr' ? target.exprKind.value.name : '';
      if (environment.funcs.find(`${namespace}.${name}`)) return;
      const isOperator = !/^[a-z]/i.test(name);
      if (!isOperator && !environment.funcs.find(name)) throw new Error(`calls the unknown function ${name}`);
      return check(target);
    }
    case 'comprehensionExpr':
      check(kind.value.iterRange);
      return checkNames(kind.value.loopStep, [...visible, kind.value.iterVar, kind.value.accuVar]);
    default:
      return;
  }
}

/** The event as NVSentinel's rules see it: numbers are doubles, and what is unset is null. */
export const eventAsCel = oncePerObject((event: HealthEvent) =>
  toCel({
    ...toWire(event),
    errorCode: event.errorCode.length > 0 ? event.errorCode : null,
    entitiesImpacted: event.entitiesImpacted.length > 0 ? event.entitiesImpacted : null,
    metadata: Object.keys(event.metadata).length > 0 ? event.metadata : null,
    quarantineOverrides: event.quarantineOverrides ?? null,
    drainOverrides: event.drainOverrides ?? null,
  }),
);

export const nodeAsCel = oncePerObject(({ metadata, spec }: Node) =>
  toCel({ metadata: { ...metadata, labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} }, spec }),
);

function oncePerObject<T extends object>(convert: (subject: T) => CelValue): (subject: T) => CelValue {
  const converted = new WeakMap<T, CelValue>();
  return (subject) => {
    const value = converted.get(subject) ?? convert(subject);
    converted.set(subject, value);
    return value;
  };
}

/** The library would convert on every access, and fails on an object with a key called `constructor`. */
function toCel(value: unknown): CelValue {
  if (Array.isArray(value)) return celList(value.map(toCel));
  if (!isMapping(value)) return value as CelValue;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return celMap(new Map(entries.map(([key, item]) => [key, toCel(item)])));
}
