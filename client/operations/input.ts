import { formatPath } from '../../config/errors.js';
import { plainWords } from '../../config/fields.js';
import { listSome } from '../../core/text.js';
import { OperationError } from '../errors.js';
import type { Operation } from './operation.js';

export function readInput({ input }: Operation, written: object): Record<string, unknown> {
  const { data, error } = input.safeParse(written, { error: plainWords });
  if (data) return data;
  const problems = error.issues.flatMap(({ path, message }) =>
    message.split('\n').map((line) => (path.length > 0 ? `${formatPath(path)}: ${line}` : line)),
  );
  throw new OperationError('invalid', listSome(problems, 5, '; '));
}
