import type { Incident } from '../core/incidents/incident.js';
import { symptomKeys } from '../core/incidents/symptoms.js';
import type { Node } from '../core/kubernetes.js';
import type { Ledger } from '../core/ledger.js';
import { isMarked } from '../core/marks/record.js';
import type { Policy } from '../core/policy.js';
import { heedsThePast } from '../core/recovery/past.js';
import { machineKeys, machineOf, serialKeys } from '../core/report/hardware.js';
import { notesOf } from '../core/report/notes.js';
import type { PastEpisode } from '../core/report/record.js';
import type { Snapshot } from '../core/situation.js';
import type { Kube } from './kube/api.js';
import type { Lifelines } from './kube/lifelines.js';
import { nodePath } from './kube/paths.js';
import { foldPending } from './store/fold-pending.js';
import type { Stored } from './store/ledgers.js';
import type { Store } from './store/store.js';

interface Source {
  store: Store;
  kube: Kube;
  /** Only a worker disrupts nodes. */
  lifelines?: Lifelines;
  node: string;
  signal?: AbortSignal;
}

/** Brings the ledger up to date with every event that has been acknowledged. */
export function catchUp({ store, kube, node, signal }: Source, policy: Policy): Promise<void> {
  return foldPending(store, node, policy, (name) => kube.find<Node>(nodePath(name), { signal }));
}

/** The ledger is read first, so the Node is never older than a fault in it. By default, incidents are taken as stored. */
export async function readSnapshot(
  source: Source,
  policy: Policy,
  incidentsOf = (keys: string[]): Promise<Incident[]> => storedIncidents(source.store, keys),
): Promise<{ stored: Stored; snapshot: Snapshot }> {
  const { store, kube, node: name, signal } = source;
  const stored = await store.ledgers.read(name);
  const now = Date.now();
  const [node, fleet] = await Promise.all([kube.find<Node>(nodePath(name), { signal }), store.fleet.seenBy(name)]);
  const past = node && (await readPast(store, stored.ledger, node, policy));
  const incidents = await incidentsOf(symptomKeys(stored.ledger));
  const mayBeDisrupted = node && (isMarked(node) || stored.ledger.planned);
  const lifelines = mayBeDisrupted ? await source.lifelines?.hostedBy(name, policy.drain.lifelines, signal) : undefined;
  return { stored, snapshot: { ledger: stored.ledger, node, ...fleet, incidents, past, lifelines, policy, now } };
}

async function storedIncidents(store: Store, keys: string[]): Promise<Incident[]> {
  const racks = await Promise.all(keys.map((key) => store.incidents.read(key)));
  return racks.flatMap(({ incident }) => incident ?? []);
}

async function readPast(store: Store, ledger: Ledger, node: Node, policy: Policy): Promise<PastEpisode[] | undefined> {
  if (!heedsThePast(policy) || !ledger.episode || !isMarked(node)) return undefined;
  const { faults } = notesOf(ledger, ledger.episode);
  return store.records.past(ledger.node, [
    ...machineKeys(machineOf(node, policy.records.serialKey)),
    ...serialKeys(faults),
  ]);
}
