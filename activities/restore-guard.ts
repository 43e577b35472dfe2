import type { Config } from '../config/schema.js';
import { temporalTarget } from '../config/temporal.js';
import type { Restore, Stops } from '../core/controls.js';
import { describeStandstill } from '../core/reasons/restores.js';
import { leftOver, restoreShownBy, stopsToMirror, type Counter, type Mirror } from '../core/restore/counter.js';
import { unreconciled } from '../core/restore/doubt.js';
import { canonical } from '../core/text.js';
import { batched } from '../platform/batched.js';
import type { Kube } from '../platform/kube/api.js';
import { CounterMirror } from '../platform/kube/counter-mirror.js';
import { Conflict, retryOnConflict } from '../platform/store/documents.js';
import { OPEN } from '../platform/store/ledgers.js';
import { Restores } from '../platform/store/restores.js';
import type { Store } from '../platform/store/store.js';

/** So that even a fleet in which nothing happens notices a copy that is older. */
const RAISE_EVERY_MS = 60_000;

/** Compares the database with its mirror in the cluster, and keeps that up to date. A dry run does neither. */
export class RestoreGuard {
  private readonly mirror: CounterMirror;
  private readonly restores: Restores;
  private readonly installation: string;

  /** The steps of a burst share one comparison. */
  private readonly compareTogether = batched(async (changes: boolean[]) => {
    const restore = await this.compare(changes.includes(true));
    return changes.map(() => restore);
  }, Infinity);

  constructor(
    private readonly store: Store,
    kube: Kube,
    private readonly config: () => Config,
    namespace: string,
  ) {
    this.mirror = new CounterMirror(kube, namespace);
    this.restores = new Restores(store.db);
    const target = temporalTarget(config());
    this.installation = `${target.connection.address}/${target.namespace}`;
  }

  /** For a step that has read the database: throws `Conflict` if that is a copy. Deciding again finds the note of that. */
  async check(hasChanged = false): Promise<void> {
    const restore = await this.compareTogether(hasChanged);
    if (restore) throw new Conflict(describeStandstill(restore));
  }

  /** For a step that protects a node, which must not wait for a mirror that is out of reach. */
  async checkIfPossible(): Promise<void> {
    const restore = await this.compareTogether(false).catch(() => undefined);
    if (restore) throw new Conflict(describeStandstill(restore));
  }

  /** Between storing a step and taking it. Any copy that lacks the step is then behind the mirror. */
  checkpoint(): Promise<void> {
    return this.check(true);
  }

  /** Returns the restore for which Lazaret stands still, and notes one that is new. */
  compare(hasChanged: boolean): Promise<Restore | undefined> {
    const { store, restores, installation } = this;
    return retryOnConflict(async () => {
      if (this.config().dryRun) return unreconciled(await restores.noted());
      const read = await this.mirror.read();
      const [stops, noted, seen] = await Promise.all([this.stops(), restores.noted(), restores.counter()]);
      if (unreconciled(noted)) return noted.restore;
      const counter = await this.confirmIfBehind(read.mirror, seen);
      const restore = restoreShownBy(read.mirror, counter, installation, Date.now());
      if (restore) {
        await restores.note(noted, restore);
        await store.wakes.addWhere(OPEN, 'the database has been restored');
        // A database that has come back empty has none.
        await store.createIndexes();
        return restore;
      }

      const last = read.mirror[counter.id];
      const isCurrent = last && Date.now() - last.at < RAISE_EVERY_MS && canonical(last.stops) === canonical(stops);
      if (isCurrent && !hasChanged) return undefined;
      const at = Math.max(Date.now(), last?.at ?? 0);
      const { id, count } = await restores.raise(counter, at);
      const removed = leftOver(read.mirror, counter, installation);
      if (await this.mirror.write(read, id, { installation, count, at, stops }, removed)) return undefined;
      throw new Conflict("the mirror of the database's counter keeps being changed by others");
    });
  }

  /** Like `compare`, but it notes and raises nothing. */
  async look(): Promise<Restore | undefined> {
    const { mirror } = this.config().dryRun ? { mirror: {} } : await this.mirror.read();
    const noted = unreconciled(await this.restores.noted());
    if (noted || Object.keys(mirror).length === 0) return noted;
    const counter = await this.confirmIfBehind(mirror, await this.restores.counter());
    return restoreShownBy(mirror, counter, this.installation, Date.now());
  }

  private async confirmIfBehind(mirror: Mirror, seen: Counter | undefined): Promise<Counter> {
    const isInStep = seen && !restoreShownBy(mirror, seen, this.installation, Date.now());
    return isInStep ? seen : this.restores.confirmedCounter();
  }

  private async stops(): Promise<Stops> {
    const [state, controls] = await Promise.all([this.store.fleet.tripOnly(), this.store.fleet.controls()]);
    return stopsToMirror(state?.trip, controls, Date.now());
  }
}
