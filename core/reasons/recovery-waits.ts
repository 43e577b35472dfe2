/** What a node waits for while it is on hold, and on its way back with no repair to vouch for it. */
import { formatDuration, timeText } from '../duration.js';
import { plural } from '../text.js';
import { describeShortfall, type Shortfall } from './endings.js';
import { holdCommand, releaseCommand, repairCommand, retryCommand } from './remedies.js';
import { asksPerson, because, says, type Words } from './words.js';

type Ticket = { ticket: string };

export const RECOVERY_WAITS = {
  hold({ ticket, by, until, drained }: Ticket & { by: string; until?: number; drained?: boolean }, node) {
    const end = `the hold for ticket ${ticket}, set by ${by}, to end${until === undefined ? '' : ` at ${timeText(until)}`}`;
    return drained
      ? says('quarantined', [end, 'the node is drained'], `lazaret unhold ${node} --verify`)
      : says('quarantined', end, `lazaret unhold ${node}`);
  },
  'held-node-absent': ({ ticket }: Ticket, node) =>
    says(
      'quarantined',
      `a Node of this name to come back, under the hold for ticket ${ticket}`,
      `if none will, lazaret unhold ${node}`,
    ),
  'held-node-down': ({ ticket, overdue }: Ticket & { overdue: boolean }, node) =>
    says(
      overdue ? 'needs-attention' : 'verifying',
      `the node to be Ready, which ends the hold for ticket ${ticket} and starts its verification`,
      'switch the machine on',
      `lazaret unhold ${node} to go on without waiting`,
    ),
  'held-node-booting': ({ faults, until }: { faults: string; until: number }) =>
    says('awaiting-healthy', `a healthy event for ${faults} after its boot, until ${timeText(until)}`),

  probation: ({ returns, until }: { returns: number; until: number }, node) =>
    says(
      'verifying',
      `the node to stay healthy until ${timeText(until)}, on probation after ${plural(returns, 'quick return')}`,
      releaseCommand(node),
    ),
  'repeat-offender': ({ failures, within }: { failures: number; within: number }, node) =>
    asksPerson(
      `it is a repeat offender, with ${failures} failures within ${formatDuration(within)}`,
      `lazaret evidence ${node} and ${holdCommand(node)} to send it away`,
      `${releaseCommand(node)} to verify it and let it back`,
    ),

  unverified: ({ why }: { why?: string }, node) =>
    asksPerson(`the verification failed${because(why)}`, `${retryCommand(node)} to verify again`, ...waysOut(node)),
  'still-short': ({ lacking }: { lacking: Shortfall }, node) =>
    asksPerson(`waited in vain for ${describeShortfall(lacking)}`, 'mend the cause, and it goes on', ...waysOut(node)),
} satisfies Record<string, (parameters: never, node: string) => Words>;

function waysOut(node: string): string[] {
  return [holdCommand(node), repairCommand(node), releaseCommand(node)];
}
