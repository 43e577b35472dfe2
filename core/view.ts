import { timeText } from './duration.js';
import { actionAskedBy, type Entity } from './event.js';
import { describeFault } from './faults/describe.js';
import { describeDeadline } from './karpenter.js';
import { firstSeen, lastSeen, type Hold, type Ledger } from './ledger.js';
import { describeWork, workView, type WorkView } from './maintenance/work.js';
import { asItsEvidence, isDerived } from './patterns/derived.js';
import type { Outcome, Phase } from './phases.js';
import { explainWait, reasonIn, wordsFor } from './reasons/waits.js';
import { latest, millisecondsOf, type Stamp } from './stamp.js';
import { isStuck, placeText, waitText, type Status } from './status.js';
import { clip, printable } from './text.js';
import type { Workload } from './workloads/workload.js';

/** A node as `lazaret status` shows it. Times are RFC 3339. */
export interface NodeView {
  node: string;
  phase: Phase | 'healthy';
  since: string | null;
  waitingFor: string;
  remedy?: string;
  place?: number;
  stuck: boolean;
  /** The step that keeps failing, if one does. */
  failing?: { step: string; error: string; since: string };
  faults: FaultView[];
  /** Those that have had a pod in the way of this episode's drains. */
  workloads?: Workload[];
  /** The name of the incident that this episode has been part of. */
  incident?: string;
  hold?: HoldView;
  /** What a person or a maintenance has asked for. */
  planned?: WorkView;
  /** When Karpenter may delete the node of its own accord. */
  karpenterDeadline?: { at: string; cause: 'repair' | 'expiry'; condition?: string; summary: string };
  /** How the last episode ended, while none is open. */
  outcome?: Outcome;
}

export interface HoldView {
  ticket: string;
  by: string;
  since?: string;
  until?: string;
  drain: boolean;
  /** `unhold --verify` has been given, and the machine is not yet back. */
  lifted: boolean;
  summary: string;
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
  /** For a pattern's fault: where its latest evidence came from. */
  evidence?: { agent: string; checkName: string };
  /** The ID of a silence that keeps it from counting. Lists of open nodes leave it out. */
  silencedBy?: string;
}

/** The parts of a ledger that its status comes from. */
export type StatusFields = Pick<
  Ledger,
  'node' | 'status' | 'problem' | 'faulty' | 'hold' | 'planned' | 'awaitsMarksSince'
> & {
  episode?: { openedAt: number };
  faults: { sightings: Stamp[] }[];
};

/** The status with any failing step worked in, or undefined for a node that is not open. */
export function shownStatus(fields: StatusFields, now: number): Status | undefined {
  const { node, problem } = fields;
  const base = fields.status ?? statusBeforeFirstLook(fields, now);
  if (!base || !problem) return base;
  const { step, message: error, lasting } = problem;
  const since = lasting && base.phase !== 'needs-attention' ? problem.since : base.since;
  const shown = explainWait(node, { code: 'failing', step, error, lasting, before: reasonIn(base) });
  return { ...shown, place: shown.place && base.place, since };
}

function statusBeforeFirstLook(
  { node, problem, faulty, hold, planned, episode, faults }: StatusFields,
  now: number,
): Status | undefined {
  if (!faulty && !hold && !planned && !problem && !episode) return undefined;
  const starts = faulty ? faults.flatMap(({ sightings }) => sightings.slice(0, 1)) : [];
  const reportedAt = starts.length > 0 ? millisecondsOf(latest(starts)) : undefined;
  const since = episode?.openedAt ?? reportedAt ?? problem?.since ?? now;
  return { ...explainWait(node, { code: 'unseen' }), since };
}

export function viewOf(ledger: Ledger, now: number): NodeView {
  const status = shownStatus(ledger, now);
  const { problem, planned } = ledger;
  const deadline = ledger.episode?.karpenterDeadline;
  const since = status?.since ?? ledger.lastEpisode?.endedAt;
  return {
    node: ledger.node,
    phase: status?.phase ?? 'healthy',
    since: since === undefined ? null : new Date(since).toISOString(),
    waitingFor: status ? waitText(status) : '',
    remedy: status?.remedy,
    place: status?.place,
    stuck: isStuck(status, problem, now),
    failing: problem && { step: problem.step, error: problem.message, since: new Date(problem.since).toISOString() },
    planned: planned && workView(planned),
    outcome: status ? undefined : ledger.lastEpisode?.outcome,
    workloads: ledger.episode?.workloads,
    incident: ledger.episode?.incident,
    hold: ledger.hold && viewOfHold(ledger.hold),
    karpenterDeadline: deadline && {
      ...deadline,
      at: new Date(deadline.at).toISOString(),
      summary: describeDeadline(deadline),
    },
    faults: ledger.faults.map((fault) => {
      const { agent, componentClass, checkName, errorCode, entitiesImpacted, isFatal, message } = fault.event;
      const source = asItsEvidence(fault.event);
      return {
        summary: describeFault(fault.event),
        ...{ agent, componentClass, checkName, errorCode, entitiesImpacted, isFatal, message },
        recommendedAction: actionAskedBy(fault.event),
        firstSeen: firstSeen(fault),
        lastSeen: lastSeen(fault),
        ...(isDerived(fault) && { evidence: { agent: source.agent, checkName: source.checkName } }),
      };
    }),
  };
}

function viewOfHold({ ticket, by, at, until, drain, lifted }: Hold): HoldView {
  const [since, end] = [at, until].map((time) => (time === undefined ? undefined : new Date(time).toISOString()));
  const terms = [
    `ticket ${ticket}, set by ${by}`,
    drain && 'with a drain',
    until !== undefined && `until ${timeText(until)}`,
    lifted && 'to end once the machine is back',
  ];
  return { ticket, by, since, until: end, drain: !!drain, lifted: !!lifted, summary: terms.filter(Boolean).join(', ') };
}

/** The UI passes the details in a URL, which a proxy in front of it may limit to 8 KB. */
const FAULTS_IN_DETAILS = 5;

/** For the workflow's page in the Temporal UI. */
export function detailsMarkdown(ledger: Ledger, status: Status): string {
  const faults = ledger.faults
    .slice(0, FAULTS_IN_DETAILS)
    .map(({ event }) => code([describeFault(event), clip(event.message, 200)].filter(Boolean).join(': ')));
  const more = ledger.faults.length - faults.length;
  if (more > 0) faults.push(`and ${more} more`);
  const { waitingFor, remedies, place } = wordsFor(ledger.node, reasonIn(status));
  const clauses = waitingFor.with(-1, `${waitingFor.at(-1)}${placeText(place)}`);
  return [
    `**${status.phase}** since ${timeText(status.since)}`,
    section('Waiting for', clauses.map(code)),
    section('What you can do', remedies.map(code)),
    section('On hold', ledger.hold ? [code(viewOfHold(ledger.hold).summary)] : []),
    section('Faults', faults),
    section('Planned work', ledger.planned ? [code(describeWork(workView(ledger.planned)))] : []),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function section(title: string, items: string[]): string {
  return items.length > 0 ? `${title}:\n\n${items.map((item) => `- ${item}`).join('\n')}` : '';
}

/** Inside a code span nothing is a link, an image or HTML. An empty one would run on into the next. */
export function code(text: string): string {
  return `\`${printable(text).replaceAll('`', "'") || ' '}\``;
}
