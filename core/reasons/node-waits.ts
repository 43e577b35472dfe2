/** What a node waits for before its repair, and after it. */
import { timeText } from '../duration.js';
import type { Gate } from '../limits/gates.js';
import { listSome, plural } from '../text.js';
import { describeShortfall, type Shortfall } from './endings.js';
import type { Refusal } from './limits.js';
import { forceCommand, releaseCommand, retryCommand } from './remedies.js';
import { asksPerson, because, says, type Words } from './words.js';

type Until = { until: number };
type Faults = { faults: string };
type Blockers = { what: 'pod' | 'volume'; shown: string[]; count: number; overdue: boolean };

export interface Intentions {
  acts: string[];
  cause: string;
}

type Would = Intentions | 'verify' | 'release';

export const NODE_WAITS = {
  unseen: () => says('pending', 'a worker to look at it'),
  'rule-set-waits': ({ ruleSet, until }: { ruleSet: string } & Until) =>
    says('pending', `rule set "${ruleSet}" to have matched until ${timeText(until)}`),
  permit: ({ gate, marked }: { gate: Gate; marked: boolean }) =>
    says(marked ? 'quarantined' : 'pending', `a ${gate} permit`),
  queued: ({ gate, refusal, place }: { gate: Gate; refusal: Refusal; place?: number }) => ({
    ...says('held', `a ${gate} permit: ${refusal.why}`, refusal.remedy),
    place,
  }),
  marks: () => says('pending', 'its marks'),
  'marks-may-land': () => says('pending', 'an interrupted quarantine to lapse'),
  'release-may-land': () => says('quarantined', 'an interrupted release to lapse'),
  stripped: ({ what }: { what: string[] }, node) =>
    asksPerson(
      `admission control has stripped ${listSome(what, 5)} from our patch of the Node`,
      `exempt Lazaret from that policy or webhook, then ${retryCommand(node)}`,
    ),
  'no-such-action': ({ action }: { action: string }, node) =>
    asksPerson(
      `${action} was asked for, but the config has no such action or ladder, or has repairs switched off`,
      'mend the config',
      `lazaret repair ${node} --cancel`,
    ),
  deadline: ({ action, deadline }: { action: string; deadline: number }, node) =>
    asksPerson(
      `${action} may miss its deadline, ${timeText(deadline)}`,
      'lift the limit that holds it',
      `once it is draining, ${forceCommand(node)}`,
    ),
  'no-cordon-asked': ({ faults }: Faults, node) =>
    says('quarantined', [`a healthy event for ${faults}`, 'no rule asks for a cordon'], releaseCommand(node)),
  'remediation-off': ({ faults }: Faults, node) =>
    says('quarantined', [`a healthy event for ${faults}`, 'remediation is switched off'], releaseCommand(node)),
  'node-deletion': (_: object, node) =>
    says(
      'quarantined',
      'the deletion of the Node to finish',
      `if it lasts, look at the finalizers: kubectl get node ${node} -o yaml`,
    ),

  'opted-out': ({ key, value }: { key: string; value: string }, node) =>
    says('opted-out', `the label ${key}=${value} to go`, `kubectl label node ${node} ${key}-`),
  'dry-run': ({ enforceSelector, would }: { enforceSelector?: string; would?: Would }) =>
    says(
      'held',
      `dry run to end${because(would && `would ${describeIntentions(would)}`)}`,
      enforceSelector ? `label the node to match enforceSelector (${enforceSelector})` : 'set dryRun: false',
    ),
  'left-to-nvsentinel': () =>
    says(
      'needs-attention',
      'NVSentinel, which has quarantined this node',
      'let it finish',
      'stop its modules and run lazaret adopt',
    ),
  'forced-on-nvsentinel': () =>
    says(
      'needs-attention',
      'NVSentinel, which acts on a forced event whichever system has the node',
      'see that its fault-quarantine runs',
      'stop its modules and run lazaret adopt',
    ),
  'half-adopted': ({ key, value }: { key: string; value: string }, node) =>
    asksPerson(
      `NVSentinel would act on this node too, since it lacks the label ${key}=${value}`,
      `lazaret adopt ${node}`,
    ),
  'unreadable-record': ({ annotation }: { annotation: string }, node) =>
    asksPerson(
      `the annotation ${annotation} is damaged or from a newer release`,
      'upgrade Lazaret',
      `remove the marks by hand and run kubectl annotate node ${node} ${annotation}-`,
    ),
  orphaned: (_: object, node) =>
    asksPerson('the node has our marks, but the database knows nothing of their faults', releaseCommand(node)),

  'last-lifeline': ({ names }: { names: string[] }, node) =>
    asksPerson(
      `Lazaret could not release this node if it did not come back, since it is needed to run ${listSome(names, 5)}`,
      'run that on a node that is in service too',
      `take the risk with ${retryCommand(node)}`,
    ),
  'drain-start': () => says('draining', 'the drain to start'),
  'drain-may-land': () => says('quarantined', 'an interrupted drain to lapse'),
  blockers({ what, shown, count, overdue }: Blockers, node) {
    const more = count > shown.length ? ` and ${count - shown.length} more` : '';
    const start = `${overdue ? 'an overdue drain of ' : ''}${plural(count, what)}: `;
    const clauses = shown.map(
      (blocker, index) => (index === 0 ? start : '') + blocker + (index === shown.length - 1 ? more : ''),
    );
    return says(overdue ? 'needs-attention' : 'draining', clauses, forceCommand(node));
  },
  'external-drain-failed': ({ why }: { why?: string }, node) =>
    asksPerson(`the external drain failed: ${why ?? 'no reason given'}`, retryCommand(node), forceCommand(node)),

  settling: ({ until }: Until, node) =>
    says('verifying', `the node to stay healthy until ${timeText(until)}`, releaseCommand(node)),
  'alerts-unseen': ({ until }: Partial<Until>, node) =>
    says(
      'verifying',
      until === undefined
        ? 'the node to be Ready, since its alerts may have resolved only because it is down'
        : `its alerts, which resolved before it was back, to stay resolved until ${timeText(until)}`,
      releaseCommand(node),
    ),
  shortfall: ({ lacking, until }: { lacking: Shortfall } & Until, node) =>
    says('verifying', `${describeShortfall(lacking)}, until ${timeText(until)}`, releaseCommand(node)),
} satisfies Record<string, (parameters: never, node: string) => Words>;

function describeIntentions(would: Would): string {
  return typeof would === 'string' ? `${would} the node` : `${would.acts.join(', ') || 'annotate'} for ${would.cause}`;
}

export function cordonedAgain(node: string): string {
  return `an uncordon that the repair may have caused is put back; to return the node to service, run ${releaseCommand(node)}`;
}
