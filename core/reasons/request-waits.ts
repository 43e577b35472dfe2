/** What a node waits for while a provider is involved, and when its ladder goes no further. */
import { timeText } from '../duration.js';
import type { Phase } from '../phases.js';
import type { Effect } from '../policy.js';
import type { Purpose } from '../repair/request.js';
import { abandonCommand, forceCommand, releaseCommand, repairCommand, retryCommand } from './remedies.js';
import { asksPerson, because, says, type Words } from './words.js';

/** The request that a wait is about. */
export interface Subject {
  purpose: Purpose;
  action: string;
  name: string;
}

type Why = { why?: string };
type Until = { until: number };

export interface DeadEnd {
  unrepairable?: { faults: string; asked: string };
  unfit?: { faults: string; action: string; needs: string[] };
  exhausted?: { faults: string };
  unproven?: { faults: string; action: string };
  /** The last request, unless it succeeded. */
  last?: { action: string; ran: boolean } & Why;
}

const PHASE_OF: Record<Purpose, Phase> = {
  'external-drain': 'draining',
  'collect-logs': 'remediating',
  repair: 'remediating',
  verify: 'verifying',
};

const ABOUT_TO_REQUEST = {
  'external-drain': 'the external drain to be requested',
  'collect-logs': 'logs to be collected',
  verify: 'verification to be requested',
};

export const REQUEST_WAITS = {
  requesting: ({ purpose, action }: Omit<Subject, 'name'>) =>
    says(PHASE_OF[purpose], purpose === 'repair' ? `${action} to be requested` : ABOUT_TO_REQUEST[purpose]),
  unanswered: (request: Subject, node) =>
    says(PHASE_OF[request.purpose], `${title(request)} to be confirmed`, wayOut(request, node)),
  refused: ({ action, why }: { action: string } & Why, node) =>
    asksPerson(`${action} cannot be requested: ${why ?? 'no reason given'}`, retryCommand(node)),

  'not-begun': (request: Subject & Why & Until, node) =>
    says(
      PHASE_OF[request.purpose],
      `${title(request)} to begin, until ${timeText(request.until)}${because(request.why)}`,
      `${retryCommand(node)} asks anew`,
    ),
  blocked: (request: Subject & Why, node) =>
    asksPerson(
      `${title(request)} has not begun: ${request.why ?? 'its provider has not taken it up'}`,
      'mend the cause, and it goes on',
      `${retryCommand(node)} to ask anew`,
      request.purpose === 'external-drain' ? forceCommand(node) : releaseCommand(node),
    ),
  running: (request: Subject & Why & Until, node) =>
    says(
      PHASE_OF[request.purpose],
      `${title(request)} to finish, until ${timeText(request.until)}${because(request.why)}`,
      wayOut(request, node),
    ),
  'external-drain-overdue': ({ name }: { name: string }, node) =>
    says('needs-attention', `an overdue external drain: ${name} has not finished`, forceCommand(node)),

  busy: ({ why, overdue }: Why & { overdue: boolean }, node) =>
    overdue
      ? asksPerson(`someone else's maintenance has not ended${because(why)}`, 'end it', releaseCommand(node))
      : says('remediating', `someone else's maintenance to end${because(why)}`, releaseCommand(node)),
  'after-others': ({ faults, until }: { faults: string } & Until, node) =>
    says(
      'awaiting-healthy',
      `a healthy event for ${faults} after someone else's maintenance, until ${timeText(until)}`,
      releaseCommand(node),
    ),

  withdrawing(request: Subject & Why & { finishing: boolean; slow: boolean; provider: string; note?: string }, node) {
    const { finishing, why, note, slow, provider, purpose } = request;
    const clauses = [
      `${title(request)} to ${finishing ? 'finish' : 'be withdrawn'}${because(why)}`,
      ...(note ? [note] : []),
    ];
    return slow
      ? says('needs-attention', clauses, `check the ${provider} provider; ${vouch(node)}`)
      : says(PHASE_OF[purpose], clauses);
  },
  'can-still-fire': (request: Subject & { refusal: string }, node) =>
    asksPerson(
      `${title(request)} cannot be withdrawn, and can still fire: ${request.refusal}`,
      `keep work off the node and mend the cause; ${vouch(node)}`,
    ),
  landing: (request: Subject & Why & Until & { effect?: Effect }) =>
    says(
      'remediating',
      `${signOf(request.effect)} after ${title(request)} was sent, until ${timeText(request.until)}${because(request.why)}`,
    ),
  'fate-unknown': (request: Subject & Why & { effect?: Effect }, node) =>
    asksPerson(
      `${title(request)} was sent and can still land, but ${absenceOf(request.effect)}${because(request.why)}`,
      `check the machine and its provider; ${vouch(node)}`,
    ),
  'lands-in-service': (request: Subject, node) =>
    asksPerson(
      `the node was taken back, but ${title(request)} was sent before that and can still land`,
      `keep work off the node until it has: kubectl cordon ${node}`,
      vouch(node),
    ),

  backoff: ({ action, why, until }: { action: string } & Why & Until, node) =>
    says(
      'remediating',
      [`the next attempt at ${timeText(until)}`, `${action} failed: ${why ?? 'no reason given'}`],
      retryCommand(node),
    ),
  monitors: ({ faults, action, until }: { faults: string; action: string } & Until, node) =>
    says(
      'awaiting-healthy',
      `a healthy event for ${faults} after ${action}, until ${timeText(until)}`,
      releaseCommand(node),
    ),
  'node-down': ({ action, until }: { action: string } & Until, node) =>
    says('remediating', `the node to be Ready, until ${timeText(until)}; then ${action}`, releaseCommand(node)),
  'dead-end'({ unrepairable, unfit, exhausted, unproven, last }: DeadEnd, node) {
    const how = last
      ? ` (${last.action} ${last.ran ? 'failed' : 'was skipped'}: ${last.why ?? 'no reason given'})`
      : '';
    const reasons = [
      unrepairable && `no repair is configured for ${unrepairable.asked}, which ${unrepairable.faults} asks for`,
      unfit && `${unfit.action} needs a ${unfit.needs.join(' or ')}, which ${unfit.faults} does not name`,
      exhausted && `every repair for ${exhausted.faults} has been tried${how}`,
      unproven && `${unproven.action} is next for ${unproven.faults}, but nothing proves the machine at fault${how}`,
    ];
    const remedies = [
      (unproven ?? !exhausted) && repairCommand(node, unproven?.action),
      (exhausted ?? unproven) && `${retryCommand(node)} --reset-attempts`,
    ];
    return asksPerson(present(reasons), ...present(remedies), releaseCommand(node));
  },
} satisfies Record<string, (parameters: never, node: string) => Words>;

export function subjectOf({ purpose, action, name }: Subject): Subject {
  return { purpose, action, name };
}

function title({ action, name }: Subject): string {
  return `${action} ${name}`;
}

function wayOut({ purpose }: Subject, node: string): string {
  if (purpose === 'external-drain') return forceCommand(node);
  return purpose === 'verify' ? releaseCommand(node) : 'wait; it is withdrawn if it takes longer';
}

function vouch(node: string): string {
  return `once the request can no longer take effect, ${abandonCommand(node)}`;
}

function signOf(effect?: Effect): string {
  return effect === 'replace' ? 'the Node to go' : 'a new boot ID';
}

function absenceOf(effect?: Effect): string {
  return effect === 'replace' ? 'the Node is still there' : 'the boot ID has not changed';
}

function present(texts: (string | false | undefined)[]): string[] {
  return texts.flatMap((text) => text || []);
}
