/** A maintenance as people see it. Times are RFC 3339. */
import { timeText } from '../duration.js';
import type { HistoryEntry } from '../history.js';
import { describeHalt, describeUnavailable } from '../reasons/maintenance.js';
import { because } from '../reasons/words.js';
import { listSome, plural } from '../text.js';
import { code, type NodeView } from '../view.js';
import type { Maintenance, MaintenanceState, Member, MemberState } from './maintenance.js';

export interface MaintenanceSummary {
  name: string;
  state: MaintenanceState;
  since: string;
  action: string;
  reason: string;
  by: string;
  selector?: string;
  maxParallel: number;
  maxFailures: number;
  notBefore?: string;
  deadline?: string;
  counts: Record<MemberState | 'total', number>;
  /** Empty once it is over. */
  waitingFor: string;
  remedy?: string;
  /** Whether it has halted, or may miss its deadline. */
  needsPerson: boolean;
}

export interface MemberView {
  node: string;
  state: MemberState;
  /** Of a node that is running. */
  phase?: NodeView['phase'];
  /** What it waits for, or why it has failed or was skipped. */
  why?: string;
}

export interface MaintenanceView extends MaintenanceSummary {
  nodes: MemberView[];
}

const NODES_SHOWN = 10;

export function summaryOf(maintenance: Maintenance): MaintenanceSummary {
  const { name, state, action, reason, by, selector, maxParallel, maxFailures, tally, active } = maintenance;
  const { waiting, done, failed, skipped } = tally;
  const left = Math.max(0, waiting - active.length);
  const [notBefore, deadline] = [maintenance.notBefore, maintenance.deadline].map((time) =>
    time === undefined ? undefined : new Date(time).toISOString(),
  );
  return {
    ...{ name, state, since: new Date(maintenance.since).toISOString(), action, reason, by, selector },
    ...{ maxParallel, maxFailures, notBefore, deadline },
    counts: {
      ...{ total: waiting + done + failed + skipped, running: active.length, done, failed, skipped },
      ...(state === 'cancelled' ? { waiting: 0, cancelled: left } : { waiting: left, cancelled: 0 }),
    },
    ...withWarning(maintenance, waitOf(maintenance)),
    needsPerson: state === 'halted' || maintenance.atRiskSince !== undefined,
  };
}

/** `running` is the node's own status, if it has been handed over. */
export function memberView(maintenance: Maintenance, member: Member, running: NodeView | undefined): MemberView {
  const { node, state, unavailable } = member;
  if (running) return { node, state: 'running', phase: running.phase, why: running.waitingFor || undefined };
  if (state === 'waiting' && maintenance.state === 'cancelled') return { node, state: 'cancelled' };
  return { node, state, why: unavailable ? describeUnavailable(unavailable) : member.why };
}

/** As in `3 of 18 done, 2 running, 1 failed`. */
export function progressText({ counts }: Pick<MaintenanceSummary, 'counts'>): string {
  const others = (['running', 'failed', 'skipped', 'cancelled'] as const).filter((state) => counts[state] > 0);
  return [`${counts.done} of ${counts.total} done`, ...others.map((state) => `${counts[state]} ${state}`)].join(', ');
}

/** For the workflow's page in the Temporal UI. */
export function maintenanceMarkdown(maintenance: Maintenance, running: NodeView[]): string {
  const summary = summaryOf(maintenance);
  const { state, action, by, reason, waitingFor, remedy } = summary;
  const nodes = running.slice(0, NODES_SHOWN).map(({ node, phase }) => `- ${code(node)}: ${phase}`);
  return [
    `**${state}** since ${timeText(maintenance.since)}: ${progressText(summary)}`,
    code(`${action} (${by}: ${reason})`),
    waitingFor && `Waiting for ${code(waitingFor)}`,
    remedy && `What you can do: ${code(remedy)}`,
    nodes.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** What its own workflow has changed. A maintenance of one node is told in that node's history. */
export function maintenanceChanges(before: Maintenance, after: Maintenance, now: number): HistoryEntry[] {
  const isNews = before.state !== after.state || (after.atRiskSince !== undefined && before.atRiskSince === undefined);
  if (!isNews) return [];
  const summary = summaryOf(after);
  const more = summary.needsPerson ? `; waiting for ${summary.waitingFor}` : '';
  const text = `maintenance ${after.name} is ${after.state}: ${progressText(summary)}${more}`;
  return [{ node: after.onlyNode ?? '', maintenanceId: after.id, at: now, kind: 'maintenance', text }];
}

type Wait = Pick<MaintenanceSummary, 'waitingFor' | 'remedy'>;

function waitOf({ name, state, halt, order, startsAt, active, tally }: Maintenance): Wait {
  const resume = `lazaret maintenance resume ${name}`;
  const running = listSome(
    active.map(({ node }) => node),
    3,
  );
  switch (state) {
    case 'waiting':
      return { waitingFor: startsAt === undefined ? 'a worker to take it up' : `its start, at ${timeText(startsAt)}` };
    case 'running':
      if (!running) return { waitingFor: `${plural(tally.waiting, 'node')} to come free` };
      return { waitingFor: tally.done === 0 ? `${running}, which goes alone` : running };
    case 'paused':
      return { waitingFor: `the end of its pause (${order?.by}${because(order?.reason)})`, remedy: resume };
    case 'halted':
      return {
        waitingFor: `a person: ${halt && describeHalt(halt)}`,
        remedy: `see lazaret maintenance status ${name}, then ${resume} or lazaret maintenance cancel ${name}`,
      };
    case 'done':
      return { waitingFor: '', ...(tally.skipped > 0 && { remedy: `to take up the skipped nodes: ${resume}` }) };
    case 'cancelled':
      return { waitingFor: running && `${running} to come back` };
  }
}

function withWarning({ name, deadline, atRiskSince }: Maintenance, wait: Wait): Wait {
  if (deadline === undefined || atRiskSince === undefined) return wait;
  return {
    waitingFor: `${wait.waitingFor}; it may miss its deadline, ${timeText(deadline)}`,
    remedy: wait.remedy ?? `see what its nodes wait for: lazaret maintenance status ${name}`,
  };
}
