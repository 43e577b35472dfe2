import { isCelError, parse, plan, type CelValue } from '@bufbuild/cel';
import { clip, messageOf } from '../../core/text.js';
import { review, type Parsed, type Review } from './check.js';
import { environment } from './functions.js';
import { SHAPES, type Variable } from './variables.js';

const MAX_EXPRESSION_LENGTH = 10_000;

/** A condition in CEL. Wherever in the settings one stands, `slipsIn` reports its mistakes. */
export class Predicate {
  /** The expression on one line, for explanations. */
  readonly shown: string;
  readonly review: Review;
  private readonly run: (values: Record<string, CelValue>) => unknown;

  /** Throws if the expression is not CEL, or names anything but these variables and known functions. */
  constructor(expression: string, variables: Variable[], shapes = SHAPES) {
    const parsed = parseExpression(expression);
    this.shown = clip(expression.trim().replace(/\s+/g, ' '), 300);
    this.review = review(parsed, Object.fromEntries(variables.map((name) => [name, shapes[name]])));
    this.run = plan(environment, parsed.expr);
  }

  /** Gives the expression's result, or why there is none. */
  test(values: Partial<Record<Variable, CelValue>>): boolean | Error {
    const result = this.run(values);
    if (isCelError(result)) return new Error(result.message);
    return typeof result === 'boolean' ? result : new Error('the result is neither true nor false');
  }
}

function parseExpression(expression: string): Parsed {
  if (expression.length > MAX_EXPRESSION_LENGTH) throw new Error(`is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  try {
    return parse(expression);
  } catch (cause) {
    throw new Error(`is not valid CEL: ${messageOf(cause).replace('<input>:', 'at ')}`, { cause });
  }
}
