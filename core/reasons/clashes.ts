import type { Clash } from '../ledger.js';

export function notSet({ kind, key }: Clash): string {
  return `the ${kind} ${key} was not set, because the Node already has it with another value`;
}
