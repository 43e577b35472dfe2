import type { Work } from '../../../tools/simulator/world/cluster.js';
import { BREAKER_WINDOW, CONTROL_PLANE, LONG_WINDOW, MINUTE, ZONE } from '../setup.js';
import { isOurs, type Witness } from '../witness.js';

/** The window counts permits, and one may be used for a minute after it was given. */
const PERMIT_LIFETIME = MINUTE;

/** 6. Limits hold. They are counted from what happens in the cluster, not from the breaker's books. */
export function limitsHold(witness: Witness): void {
  quarantinesAreBounded(witness);
  disruptionsAreBounded(witness);
}

function quarantinesAreBounded(witness: Witness): void {
  const { cluster, database } = witness.world;
  const { limits, labelsOf } = witness.setup;
  const wasTripped = witness.spell(() => database.breaker.state?.trip);
  const neededPermit = witness.spell((node) => {
    const { hold, faults } = witness.ledger(node);
    return !hold && !faults.some(({ event }) => event.quarantineOverrides?.force);
  });
  const gated = new Set<string>();
  let recent: { name: string; since: number }[] = [];
  let resetAt = 0;
  database.on('breaker', (before, after) => {
    if (before?.trip && before.trip.at !== after.trip?.at) [recent, resetAt] = [[], witness.now];
  });

  cluster.on('patched', (before, after, since) => {
    const { name, uid } = after.metadata;
    if (!isOurs(after)) gated.delete(uid);
    if (isOurs(before) || !isOurs(after) || !neededPermit(name, since)) return;
    gated.add(uid);
    const inZone = [...cluster.nodes.values()].filter(
      ({ metadata }) => gated.has(metadata.uid) && labelsOf(metadata.name)[ZONE] === labelsOf(name)[ZONE],
    );
    witness.expect(
      inZone.length <= limits.quarantinedPerZone,
      6,
      name,
      "is one too many for its zone's maxQuarantined",
    );
    const permittedAfter = since - PERMIT_LIFETIME;
    witness.expect(!wasTripped(name, permittedAfter), 6, name, 'was quarantined while the breaker was tripped');

    if (permittedAfter > resetAt) recent.push({ name, since });
    const nodesWithin = (duration: number) =>
      new Set(recent.filter((one) => witness.now - (one.since - PERMIT_LIFETIME) < duration).map((one) => one.name))
        .size;
    witness.expect(
      nodesWithin(BREAKER_WINDOW) <= limits.perWindow,
      6,
      name,
      "is one too many for the breaker's window",
    );
    witness.expect(
      nodesWithin(LONG_WINDOW) <= limits.perLongWindow,
      6,
      name,
      "is one too many for the breaker's long window",
    );
  });
}

function disruptionsAreBounded(witness: Witness): void {
  const { cluster, database } = witness.world;
  const { limits, labelsOf } = witness.setup;
  const wasStopped = witness.spell(() => database.breaker.state?.trip ?? database.controls.pauses[0]);
  const requestedAt = new Map<Work, number>();

  const expectRoom = (name: string, since: number, others: Work[]) => {
    witness.expect(!wasStopped(name, since), 6, name, 'was disrupted during a trip or a pause');
    const labels = [...new Set([name, ...others.map(({ node }) => node)])].map(labelsOf);
    const inZone = labels.filter((other) => other[ZONE] === labelsOf(name)[ZONE]);
    witness.expect(labels.length <= limits.disrupting, 6, name, "is one too many for the fleet's maxDisrupting");
    witness.expect(inZone.length <= limits.disruptingPerZone, 6, name, "is one too many for its zone's maxDisrupting");
    const zones = new Set(labels.map((other) => other[ZONE]));
    witness.expect(zones.size <= limits.zonesDisrupting, 6, name, 'is in one zone too many for maxGroupsDisrupting');
    witness.expect(
      labels.filter((other) => CONTROL_PLANE in other).length <= 1,
      6,
      name,
      'is a second control-plane node',
    );
  };
  cluster.on('requested', (work, since) => {
    if (!work.effect) return;
    requestedAt.set(work, witness.now);
    expectRoom(work.node, since, witness.repairsUnderWay());
  });
  cluster.on('podRemoved', ({ spec: { nodeName = '' } }, since) => {
    const older = witness.repairsUnderWay().filter((work) => requestedAt.get(work)! < since);
    expectRoom(nodeName, since, older);
  });
}

/** With the breaker tripped, a pause on and every monitor content, only a repair that Lazaret owes may keep a node. */
export function limitsDelayedNoRelease(witness: Witness, name: string): void {
  const kept = isOurs(witness.world.cluster.nodes.get(name)) && !witness.isFaulty(name);
  const { status } = witness.ledger(name);
  // A verification with no repair to blame has failed, or the node's past keeps it out.
  if (['unverified', 'probation', 'repeat-offender'].includes(status?.reason?.code ?? '')) return;
  const promise = status?.phase === 'held' ? 6 : 'settles';
  witness.expect(!kept, promise, name, `is healthy, and still waits for ${status?.waitingFor}`);
}
