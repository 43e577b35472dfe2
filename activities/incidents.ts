import { sameValue } from '../core/equality.js';
import type { Incident } from '../core/incidents/incident.js';
import { bystandersAmong, type Bystanders } from '../core/incidents/limits.js';
import { reportsOf } from '../core/incidents/reports.js';
import { membersToWake, review } from '../core/incidents/review.js';
import { symptomKeys } from '../core/incidents/symptoms.js';
import { incidentChanges } from '../core/incidents/view.js';
import type { Ledger } from '../core/ledger.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { Context } from './context.js';

/** Brings these racks' incidents up to date with their nodes' ledgers. Anyone may do this at any time. */
export async function reviewIncidents(context: Context, keys: string[]): Promise<Incident[]> {
  const incidents: (Incident | undefined)[] = [];
  for (const key of keys) incidents.push(await retryOnConflict(() => reviewOne(context, key)));
  return incidents.filter((incident) => incident !== undefined);
}

/** Lets the rack know at once of a change that has been stored. */
export async function shareSymptoms(context: Context, before: Ledger, after: Ledger): Promise<void> {
  if (!sameValue(reportsOf([before]), reportsOf([after]))) await reviewIncidents(context, symptomKeys(after));
}

/** The incident is read first, so the swap fails if anyone has stored a later view of the ledgers. */
async function reviewOne({ store, policy, breaker }: Context, key: string): Promise<Incident | undefined> {
  const stored = await store.incidents.read(key);
  const reports = reportsOf(await store.incidents.reporters(key)).filter((report) => report.key === key);
  const now = Date.now();
  const incident = review(stored.incident, reports, policy(), now);
  if (!incident || sameValue(incident, stored.incident)) return incident;
  const changes = incidentChanges(stored.incident, incident, now);
  await store.incidents.save(stored, incident, changes);
  store.history.addSoon(changes);
  breaker.nudge();
  await store.wakes.add(membersToWake(stored.incident, incident), 'its incident has changed');
  return incident;
}

/** For the sweep: every rack with an open incident or a symptom. */
export async function reviewAllIncidents(context: Context): Promise<void> {
  const { incidents } = context.store;
  const reporters = context.policy().incidents.length > 0 ? await incidents.reporters() : [];
  const found = [...(await incidents.list('open')), ...reportsOf(reporters)];
  await reviewIncidents(context, [...new Set(found.map(({ key }) => key))]);
}

export async function findBystanders({ store, policy }: Context): Promise<Bystanders | undefined> {
  if (policy().incidents.length === 0) return undefined;
  const [reporters, open] = await Promise.all([store.incidents.reporters(), store.incidents.list('open')]);
  return bystandersAmong(reportsOf(reporters), open, policy(), Date.now());
}
