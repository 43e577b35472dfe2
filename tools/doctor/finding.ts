import { messageOf } from '../../core/text.js';

export interface Finding {
  check: string;
  /** A `warn` may be as it should, as before the first start. */
  result: 'ok' | 'warn' | 'fail';
  detail: string;
}

export type Verdict = Omit<Finding, 'check'>;

export const ok = (detail: string): Verdict => ({ result: 'ok', detail });
export const warn = (detail: string): Verdict => ({ result: 'warn', detail });
export const fail = (detail: string): Verdict => ({ result: 'fail', detail });

/** A check that throws has failed, and the others go on. */
export async function check(name: string, look: () => Promise<Verdict>): Promise<Finding> {
  return { check: name, ...(await look().catch((error: unknown) => fail(messageOf(error)))) };
}
