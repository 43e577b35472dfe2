/** Why a maintenance has halted, and why one of its nodes cannot be had. */
import { plural } from '../text.js';
import { word, type ReasonOf } from './table.js';

const HALTS = {
  failures: ({ failed, allowed }: { failed: number; allowed: number }) =>
    `${plural(failed, 'node')} failed, and --max-failures allows ${allowed}`,
  restored: () => 'the database was restored, so nodes that it lists as waiting may have been done since the copy',
  'no-such-action': ({ action, node }: { action: string; node: string }) =>
    `the config no longer has an action or a ladder ${action} for ${node}, or has repairs switched off`,
};

const UNAVAILABLE = {
  gone: () => 'its Node is gone',
  replaced: () => 'another machine has taken its name',
  'opted-out': ({ key, value }: { key: string; value: string }) => `it has the label ${key}=${value}`,
  'dry-run': () => 'it is in dry run',
  hold: ({ ticket }: { ticket: string }) => `it is on hold for ticket ${ticket}`,
  'needs-person': () => 'it needs a person',
  faulty: () => 'its fault goes first',
  'other-work': ({ maintenance }: { maintenance?: string }) =>
    `${maintenance ? `the maintenance ${maintenance}` : 'a repair that a person asked for'} goes first`,
  'taken-back': () => 'a person took it back',
};

export type Halt = ReasonOf<typeof HALTS>;
export type Unavailable = ReasonOf<typeof UNAVAILABLE>;

export function describeHalt(halt: Halt): string {
  return word(HALTS, halt);
}

export function describeUnavailable(reason: Unavailable): string {
  return word(UNAVAILABLE, reason);
}
