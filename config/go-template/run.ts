/** Runs a parsed template, within bounds of time and size. */
import { clip } from '../../core/text.js';
import { FUNCTIONS } from './functions.js';
import { TemplateError, type Operand, type Part, type Pipeline, type Syntax } from './syntax.js';
import { Enum, GoMap, Struct, type Member, type Seals, type Value } from './values.js';

const MAX_STEPS = 100_000;
const MAX_CHARS = 262_144;
const MAX_DEPTH = 200;

/** The innermost comes last. The dot is a variable like any other. */
type Scope = Map<string, Value>[];
type Jump = 'break' | 'continue' | undefined;

export function runGoTemplate(syntax: Syntax, inputs: Struct, seals: Seals): string {
  const run = new Run(syntax, seals);
  try {
    run.template(syntax.parts, inputs);
    return run.output;
  } catch (error) {
    throw error instanceof TemplateError ? new TemplateError(`line ${run.line}: ${error.message}`) : error;
  }
}

class Run {
  output = '';
  line = 1;
  private steps = 0;
  private depth = 0;

  constructor(
    private readonly syntax: Syntax,
    private readonly seals: Seals,
  ) {}

  template(parts: Part[], dot: Value): void {
    this.parts(parts, [new Map<string, Value>().set('.', dot).set('$', dot)]);
  }

  private parts(parts: Part[], outer: Scope): Jump {
    if (++this.depth > MAX_DEPTH) throw new TemplateError(`it is nested deeper than ${MAX_DEPTH} levels`);
    const scope = [...outer, new Map<string, Value>()];
    let jump: Jump;
    for (const part of parts) if ((jump = this.part(part, scope))) break;
    this.depth--;
    return jump;
  }

  private part(part: Part, scope: Scope): Jump {
    this.line = part.line;
    this.spend();
    switch (part.kind) {
      case 'text':
        return this.write(part.text);
      case 'print': {
        const value = this.pipeline(part.pipeline, scope);
        return part.pipeline.variables.length > 0 ? undefined : this.write(this.seals.print(value));
      }
      case 'if':
      case 'with': {
        const own = new Map<string, Value>();
        const value = this.pipeline(part.pipeline, [...scope, own]);
        const holds = this.seals.isTrue(value);
        if (holds && part.kind === 'with') own.set('.', value);
        return this.parts(holds ? part.body : part.otherwise, [...scope, own]);
      }
      case 'range': {
        const { variables } = part.pipeline;
        const entries = this.entriesOf(this.pipeline({ ...part.pipeline, variables: [] }, scope));
        for (const [key, item] of entries) {
          this.spend();
          const inner = [...scope, new Map([['.', item]])];
          this.bind(part.pipeline, variables.length === 2 ? [key, item] : [item], inner);
          if (this.parts(part.body, inner) === 'break') break;
        }
        return entries.length === 0 ? this.parts(part.otherwise, scope) : undefined;
      }
      case 'template': {
        const parts = this.syntax.definitions.get(part.name);
        if (!parts) throw new TemplateError(`it defines no template ${clip(part.name, 60)}`);
        this.template(parts, part.pipeline ? this.pipeline(part.pipeline, scope) : null);
        return undefined;
      }
      default:
        return part.kind;
    }
  }

  private entriesOf(value: Value): [Value, Value][] {
    if (value instanceof GoMap) return this.seals.entriesOf(value);
    if (Array.isArray(value)) return value.map((item, index) => [index, item]);
    if (typeof value !== 'number') throw new TemplateError('its {{ range }} is not over a list, a map or a number');
    this.spend(Math.max(0, value));
    return Array.from({ length: value }, (_unset, index) => [index, index]);
  }

  private pipeline(pipeline: Pipeline, scope: Scope): Value {
    const values = pipeline.commands.reduce<Value[]>((piped, command) => [this.command(command, piped, scope)], []);
    this.bind(pipeline, values, scope);
    return values[0] ?? null;
  }

  private bind({ variables, assigns }: Pipeline, values: Value[], scope: Scope): void {
    variables.forEach((name, index) =>
      (assigns ? holderOf(name, scope) : scope.at(-1))?.set(name, values[index] ?? null),
    );
  }

  private command([head, ...rest]: Operand[], piped: Value[], scope: Scope): Value {
    const evaluate = (operand: Operand): Value => this.command([operand], [], scope);
    const operands = (): Value[] => [...rest.map(evaluate), ...piped];
    this.spend();
    if (!head) return null;
    if (head.kind === 'function') {
      if (head.name !== 'and' && head.name !== 'or') return this.call(head.name, operands());
      // They stop at the operand that decides, so that it can guard the next.
      let value: Value = null;
      for (const next of [...rest.map((operand) => () => evaluate(operand)), ...piped.map((last) => () => last)]) {
        if (this.seals.isTrue((value = next())) === (head.name === 'or')) break;
      }
      return value;
    }
    let member = this.startOf(head, scope);
    for (const name of head.fields) member = memberOf(typeof member === 'function' ? member() : member, name);
    if (typeof member === 'function') return member(...operands());
    if (rest.length + piped.length > 0) throw new TemplateError('it gives arguments to something that is no function');
    return member;
  }

  private startOf(operand: Operand, scope: Scope): Member {
    if (operand.kind === 'constant') return operand.value;
    if (operand.kind === 'group') return this.pipeline(operand.pipeline, scope);
    return holderOf(operand.name, scope).get(operand.name) ?? null;
  }

  private call(name: string, operands: Value[]): Value {
    const result = FUNCTIONS.get(name)?.(operands, this.seals);
    if (result === undefined) throw new TemplateError(`there is no function ${clip(name, 60)}`);
    if (typeof result === 'string') checkLength(this.seals.open(result, String));
    return result;
  }

  private write(text: string): undefined {
    checkLength((this.output += text));
  }

  private spend(steps = 1): void {
    if ((this.steps += steps) > MAX_STEPS) throw new TemplateError(`it takes more than ${MAX_STEPS} steps`);
  }
}

function holderOf(name: string, scope: Scope): Map<string, Value> {
  const holder = scope.findLast((variables) => variables.has(name));
  if (!holder) throw new TemplateError(`there is no variable ${clip(name, 60)}`);
  return holder;
}

function memberOf(value: Value, name: string): Member {
  if (value instanceof GoMap) return value.entries.get(name) ?? value.missing;
  if (value instanceof Enum && (name === 'String' || name === 'Number'))
    return name === 'String' ? value.name : value.number;
  // Each field of a protobuf message has a getter.
  const found =
    value instanceof Struct && [name, name.replace(/^Get/, '')].find((key) => Object.hasOwn(value.members, key));
  if (!found) throw new TemplateError(`there is no .${clip(name, 60)} here`);
  return value.members[found] ?? null;
}

function checkLength(text: string): void {
  if (text.length > MAX_CHARS) throw new TemplateError(`it gives more than ${MAX_CHARS} characters`);
}
