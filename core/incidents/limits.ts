/** How the limits treat nodes that may only be suffering from another's fault. */
import type { Policy } from '../policy.js';
import { isOpen, isStanding, type Incident } from './incident.js';
import type { Report } from './reports.js';

/** What a node leaves to the cause, at the quarantine gate. */
export interface Courtesy {
  /** 1 while the cause may yet need the last place under a limit. */
  spare: number;
  /** Whether it waits for room in the breaker's window, since a trip would stop the cause's repair too. */
  sparesBreaker: boolean;
}

export interface Bystanders {
  /** An incident accounts for these, so they are no sign of an unknown cause under `maxUnhealthy`. */
  explained: Set<string>;
  courtesies: Map<string, Courtesy>;
}

export function bystandersAmong(reports: Report[], incidents: Incident[], policy: Policy, now: number): Bystanders {
  const explained = new Set<string>();
  const racks = [...new Set(reports.map(({ key }) => key))].flatMap((key) => {
    const rack = reports.filter((report) => report.key === key);
    const incident = incidents.find((one) => one.key === key && isOpen(one));
    const members = new Set(incident?.members.filter(isStanding).map(({ node }) => node));
    const within = policy.incidents.find(({ name }) => name === rack[0]?.rule)?.within ?? 0;
    const plain = rack.filter(({ node, hasOtherFaults }) => !hasOtherFaults && !incident?.causes.includes(node));
    for (const { node } of plain) if (members.has(node)) explained.add(node);

    const waiting = plain.filter(
      ({ node, isCause, letGo, seenAt }) => !isCause && !letGo && (members.has(node) || now < seenAt + within),
    );
    const needsPerson = incident?.state === 'needs-attention';
    const causes = rack.filter(({ isCause }) => isCause);
    const isCauseOut =
      incident?.state === 'clearing' || (causes.length > 0 && causes.every(({ isMarked }) => isMarked));
    // It takes a marked node to ask a person.
    const spare = Number(!isCauseOut && !(needsPerson && !rack.some(({ isMarked }) => isMarked)));
    return waiting.length > 0 ? [{ waiting, spare, needsPerson }] : [];
  });
  // A wave that spans racks, or that nothing explains, is what the breaker is for.
  const courtesies = racks.flatMap(({ waiting, spare, needsPerson }) =>
    waiting.map(({ node }) => [node, { spare, sparesBreaker: racks.length === 1 && !needsPerson }] as const),
  );
  return { explained, courtesies: new Map(courtesies) };
}
