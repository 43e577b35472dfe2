/** Works out what an expression can give, from the shapes of its variables, and notes the mistakes on the way. */
import { unparse, type parse } from '@bufbuild/cel';
import { clip } from '../../core/text.js';
import { contradiction } from './contradiction.js';
import { entryOf, literalOf, neverEqual, type Mistake, type Operand } from './equality.js';
import { fieldOf, unknownName } from './fields.js';
import { environment, isOperator, resultOf, unknownFunction } from './functions.js';
import { ANY, CONDITION, conditionThat, fails, FAILURE, kindOf, oneOf, outcomesOf, TEXT, type Shape } from './shape.js';

export type Parsed = ReturnType<typeof parse>;

type Syntax = Parsed['expr'];
type Part<Case> = Extract<Syntax['exprKind'], { case: Case }>['value'];
type Scope = Record<string, Shape>;

export interface Review {
  /** What is wrong, each with the nearest right form. */
  mistakes: string[];
  /** Whether those keep the expression from ever being true. */
  neverMatches: boolean;
  /** The names that it reads. */
  uses: string[];
}

const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint'];
const LITERAL_TYPES: Record<string, string> = {
  nullValue: 'null_type',
  boolValue: 'bool',
  int64Value: 'int',
  uint64Value: 'uint',
  doubleValue: 'double',
  stringValue: 'string',
};

/** Throws for a name that is neither one of the variables nor a known function. */
export function review(parsed: Parsed, variables: Scope): Review {
  const walk = new Walk(parsed, variables);
  const canMatch = outcomesOf(walk.condition(parsed.expr, variables)).includes(true);
  const certain = walk.mistakes.filter(({ mayBeMeant }) => !mayBeMeant);
  const told = canMatch || certain.length > 0 ? certain : walk.mistakes;
  const mistakes = [...new Set(told.map(({ cause }) => cause))];
  return { mistakes, neverMatches: !canMatch && told.length > 0, uses: [...walk.uses] };
}

class Walk {
  readonly mistakes: Mistake[] = [];
  readonly uses = new Set<string>();

  constructor(
    private readonly parsed: Parsed,
    private readonly variables: Scope,
  ) {}

  condition(syntax: Syntax | undefined, scope: Scope): Shape {
    const operand = this.operand(syntax, scope);
    const { shape } = operand;
    if (shape.type === 'bool' || shape.type === 'dyn') return shape;
    const remedy = shape.nullable ? `did you mean ${operand.text} != null?` : 'compare it with something';
    const quoted = ['true', 'false'].includes(String(shape.literal)) ? 'leave out the quotes' : remedy;
    return this.checked(`${operand.text} is ${kindOf(shape)}, not true or false; ${quoted}`);
  }

  private operand(syntax: Syntax | undefined, scope: Scope): Operand {
    const { parsed } = this;
    return {
      shape: this.shapeOf(syntax, scope),
      get text(): string {
        return clip(unparse({ ...parsed, expr: syntax }), 120);
      },
    };
  }

  private shapeOf(syntax: Syntax | undefined, scope: Scope): Shape {
    const kind = syntax?.exprKind;
    switch (kind?.case) {
      case 'constExpr':
        return constant(kind.value);
      case 'identExpr':
        return this.named(kind.value.name, scope);
      case 'selectExpr':
        return this.field(this.operand(kind.value.operand, scope), kind.value.field, kind.value.testOnly);
      case 'listExpr': {
        const entries = kind.value.elements.map((element) => this.shapeOf(element, scope));
        return entries.some(fails) ? FAILURE : { type: 'list', entries, item: entries[0] && oneOf(entries) };
      }
      case 'structExpr':
        for (const { keyKind, value } of kind.value.entries) {
          if (keyKind.case === 'mapKey') this.shapeOf(keyKind.value, scope);
          this.shapeOf(value, scope);
        }
        return kind.value.messageName ? ANY : { type: 'map' };
      case 'callExpr':
        return this.logic(kind.value, scope) ?? this.call(kind.value, scope);
      case 'comprehensionExpr':
        return this.loop(kind.value, scope);
      default:
        return ANY;
    }
  }

  private named(name: string, scope: Scope): Shape {
    this.uses.add(name);
    if (Object.hasOwn(scope, name)) return scope[name] ?? ANY;
    if (TYPE_NAMES.includes(name)) return { type: 'type' };
    // As in google.protobuf.Timestamp.
    if (name === 'google') return ANY;
    throw unknownName(name, this.variables);
  }

  private field(owner: Operand, name: string, isTest: boolean): Shape {
    if (fails(owner.shape)) return FAILURE;
    const found = this.checked(fieldOf(owner, name));
    if (isTest) return conditionThat(!fails(found), true);
    if (found.caveat) this.mistakes.push({ cause: `${owner.text}.${name} ${found.caveat}`, mayBeMeant: true });
    return found;
  }

  /** The operators that can give a result although an operand fails. */
  private logic({ function: name, args }: Part<'callExpr'>, scope: Scope): Shape | undefined {
    if (!['_&&_', '_||_', '!_', '_?_:_'].includes(name)) return undefined;
    const first = outcomesOf(this.condition(args[0], scope));
    if (name === '!_') return conditionThat(first.includes(false), first.includes(true));
    if (name === '_?_:_') {
      const [then, otherwise] = args.slice(1).map((branch) => this.shapeOf(branch, scope));
      return oneOf(first.map((outcome) => (outcome ? then : otherwise)));
    }
    const both = [first, outcomesOf(this.condition(args[1], scope))];
    const some = (outcome: boolean): boolean => both.some((side) => side.includes(outcome));
    const every = (outcome: boolean): boolean => both.every((side) => side.includes(outcome));
    if (name === '_||_') return conditionThat(some(true), every(false));
    const cause = contradiction(args[0], args[1]);
    return conditionThat(!this.note(cause ? { cause } : undefined) && every(true), some(false));
  }

  private call(call: Part<'callExpr'>, scope: Scope): Shape {
    const prefix = call.target?.exprKind.case === 'identExpr' ? call.target.exprKind.value.name : '';
    const isQualified = environment.funcs.find(`${prefix}.${call.function}`) !== undefined;
    const name = isQualified ? `${prefix}.${call.function}` : call.function;
    if (!isOperator(name) && !environment.funcs.find(name)) throw unknownFunction(name);
    const target = call.target && !isQualified ? this.operand(call.target, scope) : undefined;
    const args = call.args.map((arg) => this.operand(arg, scope));
    if ([target, ...args].some((operand) => operand && fails(operand.shape))) return FAILURE;

    const [left, right] = args;
    const special = left && right && this.operator(name, left, right);
    if (special) return special;
    const result = resultOf(name, target, args);
    const shown = isOperator(name) ? `"${name.replace(/[_@]/g, '')}"` : `${name}()`;
    return this.checked(typeof result === 'string' ? `${shown} ${result}` : result);
  }

  /** The operators of which more is known than their types. */
  private operator(name: string, left: Operand, right: Operand): Shape | undefined {
    if (name === '_==_' || name === '_!=_') {
      const outcomes = this.equality(left, right, name.slice(1, -1));
      return { ...CONDITION, outcomes: outcomes.map((isEqual) => isEqual === (name === '_==_')) };
    }
    if (name === '@in') return this.membership(left, right);
    if (name === '_[_]') return this.index(left, right);
    const joinsLists = name === '_+_' && left.shape.type === 'list' && right.shape.type === 'list';
    return joinsLists ? { type: 'list', item: oneOf([left.shape, right.shape]).item } : undefined;
  }

  private equality(left: Operand, right: Operand, sign: string): boolean[] {
    const [a, b] = isWrittenOut(left.shape) || right.shape.values ? [right, left] : [left, right];
    if (this.note(neverEqual(a, b, (value) => `${a.text} ${sign} ${value}`))) return [false];
    if (a.shape.literal !== undefined && b.shape.literal !== undefined) return [a.shape.literal === b.shape.literal];
    const areConditions = a.shape.type === 'bool' && b.shape.type === 'bool';
    if (!areConditions) return [true, false];
    return outcomesOf(a.shape).flatMap((one) => outcomesOf(b.shape).map((other) => one === other));
  }

  private membership(sought: Operand, within: Operand): Shape | undefined {
    const { type, entries, fields, item } = within.shape;
    const { literal } = sought.shape;
    if (fields && typeof literal === 'string') return this.field(within, literal, true);
    if (entries?.length) {
      const misses = entries.map((entry) => this.note(neverEqual(sought, literalOf(entry), String)));
      return conditionThat(misses.includes(false), true);
    }
    if (type !== 'list' && !(type === 'map' && item)) return undefined;
    const candidate = type === 'list' ? entryOf(within) : { shape: TEXT, text: `a key of ${within.text}` };
    return conditionThat(!this.note(neverEqual(candidate, sought, (value) => `${value} in ${within.text}`)), true);
  }

  private index(owner: Operand, key: Operand): Shape {
    const { type, item = ANY } = owner.shape;
    if (typeof key.shape.literal === 'string') return this.field(owner, key.shape.literal, false);
    if (type === 'dyn' || type === 'list') return item;
    const wantsText = type === 'map' && (owner.shape.item ?? owner.shape.fields);
    if (type === 'map' && (!wantsText || ['dyn', 'string'].includes(key.shape.type))) return item;
    const remedy = wantsText ? 'its keys are text' : 'only lists and maps take an index';
    return this.checked(`${owner.text} has no entry ${key.text}; ${remedy}`);
  }

  /** The parser expands exists, all, exists_one, filter and map into this. One step shows all that any number can give. */
  private loop(
    { iterRange, iterVar, accuVar, accuInit, loopStep, result }: Part<'comprehensionExpr'>,
    scope: Scope,
  ): Shape {
    const range = this.operand(iterRange, scope);
    const { type, item, fields } = range.shape;
    const key = (item ?? fields) ? TEXT : ANY;
    const start = this.shapeOf(accuInit, scope);
    const step = this.shapeOf(loopStep, {
      ...scope,
      [iterVar]: type === 'map' ? key : (item ?? ANY),
      [accuVar]: start,
    });
    if (fails(range.shape)) return FAILURE;
    if (!['list', 'map', 'dyn'].includes(type)) {
      return this.checked(
        `${range.text} is ${kindOf(range.shape)}, and has no entries to go through; compare it itself`,
      );
    }
    // What is null when it is empty has at least one entry.
    return this.shapeOf(result, { [accuVar]: range.shape.nullable && fails(step) ? step : oneOf([start, step]) });
  }

  private checked(found: Shape | string): Shape {
    if (typeof found !== 'string') return found;
    this.mistakes.push({ cause: found });
    return FAILURE;
  }

  private note(mistake: Mistake | undefined): boolean {
    if (mistake) this.mistakes.push(mistake);
    return mistake !== undefined;
  }
}

function constant({ constantKind: { case: kind, value } }: Part<'constExpr'>): Shape {
  const type = kind && LITERAL_TYPES[kind];
  if (!type || type === 'null_type') return { type: type ?? 'dyn' };
  if (typeof value === 'boolean') return { type, literal: value, outcomes: [value] };
  return { type, literal: typeof value === 'string' ? value : Number(value) };
}

function isWrittenOut({ literal, entries, type }: Shape): boolean {
  return literal !== undefined || entries !== undefined || type === 'null_type';
}
