import { setMaxListeners } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { UsageError } from './command.js';
import { render, type Line } from './output.js';

/** Shows what is about to happen and asks. It throws unless the answer is yes. */
export async function confirm(preview: Line[], question: string): Promise<void> {
  console.error(render(preview));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new Promise<undefined>((resolve) => terminal.once('close', resolve));
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => undefined), ended]);
  terminal.close();
  if (answer === undefined || !process.stdin.isTTY) console.error();
  if (answer === undefined) throw new UsageError('nothing was changed; to go ahead without being asked, add --yes');
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('nothing was changed');
}

/** Aborts at the first SIGINT or SIGTERM. A second of the same kind ends the process at once. */
export function untilInterrupted(): AbortSignal {
  const interrupted = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interrupted.abort());
  setMaxListeners(0, interrupted.signal);
  return interrupted.signal;
}
