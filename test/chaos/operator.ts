import { connect } from '../../client/index.js';
import { pause } from './patience.js';
import type { Scene } from './scene.js';

/** Resets the breaker a few seconds after each trip, and retries refused reboots. Returns when each trip was first seen. */
export async function operate({ stage: { rig, servers }, giveUp }: Scene) {
  const mongodb = { uri: servers.mongoUri, database: rig.db.databaseName };
  const lazaret = await connect({ mongodb, by: 'chaos', temporal: { client: rig.temporal } });
  const trips = new Map<string, number>();
  async function resetTrip() {
    const { trip } = await lazaret.breaker.status();
    if (!trip) return;
    if (!trips.has(trip.at)) trips.set(trip.at, Date.now());
    await lazaret.breaker.reset('the faults are real');
  }
  async function retryRefused() {
    for (const { node, waitingFor } of await lazaret.nodes.open()) {
      if (waitingFor.includes('cannot be requested')) await lazaret.nodes.retry(node);
    }
  }
  async function every(milliseconds: number, look: () => Promise<void>) {
    for (; !giveUp.aborted; await pause(milliseconds, giveUp)) await look().catch(() => undefined);
  }
  await Promise.all([every(4000, resetTrip), every(2000, retryRefused)]);
  await lazaret.close();
  return [...trips.values()];
}
