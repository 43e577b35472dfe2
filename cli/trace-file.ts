import { messageOf } from '../core/text.js';
import type { Trace } from '../tools/simulator/trace.js';
import { UsageError } from './command.js';
import { inputName, readInput } from './input.js';

/** Reads a fault trace from a file, or with `-` from standard input. */
export async function readTrace(file: string): Promise<Trace> {
  const { parseTrace, TRACE_LIMITS } = await import('../tools/simulator/trace.js');
  const bytes = await readInput(file, TRACE_LIMITS.bytes);
  try {
    return parseTrace(bytes);
  } catch (error) {
    throw new UsageError(`${inputName(file)}: ${messageOf(error)}`);
  }
}
