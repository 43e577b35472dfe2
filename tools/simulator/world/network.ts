export type Call = <T>(effect: () => T, signal?: AbortSignal) => Promise<T>;

/** One piece of work's way to MongoDB, Kubernetes and Temporal. */
export interface Link {
  /** When the work began. What it knows is no older than that. */
  since: number;
  read: Call;
  write: Call;
}

export interface Network {
  /** `node` is the one that the work is for. */
  connect(node?: string): Link;
  /** How long the next watch event or signal takes. */
  lag(): number;
}

/** A call that got no answer. It may have had its effect, or may have it yet. */
export class Outage extends Error {
  override readonly name = 'Outage';
}

const atOnce: Call = (effect) => Promise.resolve().then(effect);

export const PERFECT_NETWORK: Network = {
  connect: () => ({ since: Date.now(), read: atOnce, write: atOnce }),
  lag: () => 0,
};
