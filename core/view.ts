import { actionAskedBy, type Entity } from './event.js';
import { describeFault } from './faults/describe.js';
import { firstSeen, lastSeen, type Ledger } from './ledger.js';
import { isStuck, timeText, waitText, type Outcome, type Phase, type Status } from './status.js';
import { printable } from './text.js';

/** A node as `lazaret status` shows it. Times are RFC 3339. */
export interface NodeView {
  node: string;
  phase: Phase | 'healthy';
  since: string | null;
  waitingFor: string;
  remedy?: string;
  place?: number;
  stuck: boolean;
  faults: FaultView[];
  /** How the last episode ended, while none is open. */
  outcome?: Outcome;
}

export interface FaultView {
  summary: string;
  agent: string;
  componentClass: string;
  checkName: string;
  errorCode: string[];
  entitiesImpacted: Entity[];
  isFatal: boolean;
  recommendedAction: string;
  message: string;
  firstSeen: string;
  lastSeen: string;
}

/** The status with any failing step worked in, or undefined for a node that is not open. */
export function shownStatus({ node, status, problem, faulty, hold }: Ledger, now: number): Status | undefined {
  const unseen =
    faulty || hold || problem ? { phase: 'pending' as const, waitingFor: 'a worker to look at it' } : undefined;
  const base = status ?? (unseen && { ...unseen, since: problem?.since ?? now });
  if (!base || !problem) return base;
  const failure = `${problem.step} keeps failing: ${problem.message}`;
  const remedy = `mend the cause, then lazaret retry ${node}`;
  if (problem.lasting)
    return { phase: 'needs-attention', since: problem.since, waitingFor: `a person: ${failure}`, remedy };
  return { ...base, waitingFor: `${base.waitingFor}; ${failure}`, remedy };
}

export function viewOf(ledger: Ledger, now: number): NodeView {
  const status = shownStatus(ledger, now);
  const since = status?.since ?? ledger.lastEpisode?.endedAt;
  return {
    node: ledger.node,
    phase: status?.phase ?? 'healthy',
    since: since === undefined ? null : new Date(since).toISOString(),
    waitingFor: status ? waitText(status) : '',
    remedy: status?.remedy,
    place: status?.place,
    stuck: isStuck(status, ledger.problem, now),
    outcome: status ? undefined : ledger.lastEpisode?.outcome,
    faults: ledger.faults.map((fault) => {
      const { agent, componentClass, checkName, errorCode, entitiesImpacted, isFatal, message } = fault.event;
      return {
        summary: describeFault(fault.event),
        ...{ agent, componentClass, checkName, errorCode, entitiesImpacted, isFatal, message },
        recommendedAction: actionAskedBy(fault.event),
        firstSeen: firstSeen(fault),
        lastSeen: lastSeen(fault),
      };
    }),
  };
}

const FAULTS_IN_DETAILS = 10;

/** For the workflow's page in the Temporal UI. */
export function detailsMarkdown(ledger: Ledger, status: Status): string {
  const faults = ledger.faults.slice(0, FAULTS_IN_DETAILS).map(({ event }) => `- ${code(describeFault(event))}`);
  const more = ledger.faults.length - faults.length;
  return [
    `**${status.phase}** since ${timeText(status.since)}`,
    `Waiting for ${code(waitText(status))}`,
    ...(status.remedy ? [`What you can do: ${code(status.remedy)}`] : []),
    ...(faults.length > 0 ? ['Faults:', [...faults, ...(more > 0 ? [`- and ${more} more`] : [])].join('\n')] : []),
  ].join('\n\n');
}

/** Inside a code span nothing is a link, an image or HTML. */
export function code(text: string): string {
  return `\`${printable(text).replaceAll('`', "'")}\``;
}
