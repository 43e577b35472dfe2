/** What the symptoms of one rack add up to. */
import { timeText } from '../duration.js';
import type { Policy } from '../policy.js';
import { compareText } from '../text.js';
import { isOpen, isStanding, lists, type Incident, type IncidentRule, type Member } from './incident.js';
import type { Report } from './reports.js';

type Verdict = Pick<Incident, 'state' | 'until'>;

/** The rack's latest incident, brought up to date with the reports that stand under its key. */
export function review(
  last: Incident | undefined,
  reports: Report[],
  policy: Policy,
  now: number,
): Incident | undefined {
  const rule = policy.incidents.find(({ name }) => name === (last ?? reports[0])?.rule);
  if (last && isOpen(last))
    return rule ? advance(last, reports, rule, policy, now) : entered(last, { state: 'closed' }, now);
  const fresh = reports.filter((report) => !last || !lists(last, report.node, report));
  const opened = rule && open(fresh, rule, now);
  return opened ? advance(opened, reports, rule, policy, now) : last;
}

/** With the first run of enough reports whose stamps lie within the window. */
function open(
  reports: Report[],
  { name, topologyKey, nodes, within }: IncidentRule,
  now: number,
): Incident | undefined {
  const byStamp = reports.toSorted((a, b) => a.since - b.since);
  const first = byStamp.find(({ since }, index) => (byStamp[index + nodes - 1]?.since ?? Infinity) - since <= within);
  if (!first) return undefined;
  const { key, group } = first;
  return {
    name: `${name}-${group}-${timeText(now).replace(/[-:Z]/g, '').replace('T', '-')}`,
    ...{ key, rule: name, topologyKey, group },
    ...{ beganAt: first.since, openedAt: now, state: 'gathering', since: now },
    members: [],
    causes: [],
  };
}

function advance(before: Incident, reports: Report[], rule: IncidentRule, policy: Policy, now: number): Incident {
  const members = membersOf(before, reports, rule, now);
  const incident = { ...before, members, causes: standingOut(members, rule) };
  const verdict = verdictOn(incident, rule, policy, now);
  const free = reports.filter((report) => report.isFree && !report.letGo && lists(incident, report.node, report));
  const asks = free.find(({ node }) => node === before.asks) ?? free[0];
  return { ...entered(incident, verdict, now), asks: verdict.state === 'needs-attention' ? asks?.node : undefined };
}

function entered(incident: Incident, { state, until }: Verdict, now: number): Incident {
  return { ...incident, state, until, asks: undefined, since: state === incident.state ? incident.since : now };
}

/** Whoever reports while it is open joins it. A fault that was known well before it began has another cause. */
function membersOf({ members, beganAt }: Incident, reports: Report[], { within }: IncidentRule, now: number): Member[] {
  const known = new Map(members.map((member) => [member.node, member]));
  const present = new Map<string, Member>(
    members.map((member) => [member.node, { ...member, clearedAt: member.clearedAt ?? now }]),
  );
  for (const report of reports) {
    const member = known.get(report.node);
    if (member ?? Math.max(report.since, report.seenAt) >= beganAt - within)
      present.set(report.node, memberOf(report, member));
  }
  return [...present.values()].sort((a, b) => compareText(a.node, b.node));
}

function memberOf({ node, fault, since, seenAt, isCause, letGo, isAside }: Report, known?: Member): Member {
  const first = Math.min(since, known?.since ?? Infinity);
  return { node, fault, since: first, seenAt, isCause: isCause ?? known?.isCause, letGo, isAside };
}

/** As many causes as make an incident have a cause of their own, such as a switch. */
function standingOut(members: Member[], { nodes }: IncidentRule): string[] {
  const causes = members.filter(({ isCause }) => isCause).map(({ node }) => node);
  return causes.length < nodes && 2 * causes.length <= members.length ? causes : [];
}

function verdictOn(incident: Incident, rule: IncidentRule, { recovery }: Policy, now: number): Verdict {
  const { members, openedAt, state } = incident;
  const standing = members.filter(isStanding);
  const waiting = standing.filter(({ node, letGo }) => !letGo && !incident.causes.includes(node));
  const causes = members.filter(({ node }) => incident.causes.includes(node));
  if (standing.length === 0) return { state: 'closed' };
  if (state === 'gathering' && now < openedAt + rule.within)
    return { state: 'gathering', until: openedAt + rule.within };
  if (waiting.length === 0 || causes.some((cause) => isStanding(cause) && !cause.isAside))
    return { state: 'repairing' };
  // No repair of the cause is coming.
  if (causes.some(isStanding)) return { state: 'needs-attention' };
  // Once a person is asked, the last few are not repaired behind their back.
  if (causes.length === 0 || state === 'needs-attention') return { state: 'needs-attention' };

  const until = Math.max(...causes.map(({ clearedAt = now }) => clearedAt)) + recovery.timeout;
  if (now < until) return { state: 'clearing', until };
  return { state: waiting.length < rule.nodes ? 'closed' : 'needs-attention' };
}

/** The members whose wait has changed. */
export function membersToWake(before: Incident | undefined, after: Incident): string[] {
  const gist = (incident: Incident | undefined): string =>
    JSON.stringify([incident?.name, incident?.state, incident?.until, incident?.causes]);
  const isAffected = ({ node, seenAt }: Member): boolean =>
    !before ||
    gist(before) !== gist(after) ||
    !lists(before, node, { seenAt }) ||
    (node === before.asks) !== (node === after.asks);
  return after.members.filter((member) => isStanding(member) && isAffected(member)).map(({ node }) => node);
}
