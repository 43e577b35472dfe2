import { printParseErrorCode, visit } from 'jsonc-parser';
import { clip, messageOf, printable } from '../core/text.js';

/** The parser that finds an error recurses, so it is stopped well before the stack ends. */
const MAX_DEPTH = 500;

export class JsonError extends Error {
  override readonly name = 'JsonError';

  /** `line` counts from 1. */
  constructor(
    problem: string,
    readonly line: number,
  ) {
    super(printable(clip(problem, 200)));
  }
}

/** `JSON.parse`, with an error that names its line on every release of Node.js. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throwFirstError(text);
    throw new JsonError(messageOf(error), 1);
  }
}

function throwFirstError(text: string): void {
  let depth = 0;
  const enter = (_offset: number, _length: number, line: number): void => {
    if (++depth > MAX_DEPTH) throw new JsonError(`nested deeper than ${MAX_DEPTH} levels`, line + 1);
  };
  const leave = (): void => void depth--;
  visit(
    text,
    {
      onArrayBegin: enter,
      onObjectBegin: enter,
      onArrayEnd: leave,
      onObjectEnd: leave,
      onError(code, offset, length, line) {
        const problem = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase();
        const token = clip(text.slice(offset, offset + length), 40);
        throw new JsonError(`${problem} at ${token ? `'${token}'` : 'the end'}`, line + 1);
      },
    },
    { disallowComments: true },
  );
}
