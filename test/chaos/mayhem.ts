import type { Random } from '../simulation/random.js';
import type { Injection } from './injections.js';
import { eventually } from './patience.js';

interface Options {
  count: number;
  random: Random;
  /** Rises as nodes get through their repairs. */
  progress: () => number;
  log: (line: string) => void;
}

const LONGEST_RESPITE_MS = 6000;

/** Injects faults until `count` of them have hit. Each kind gets its turn, and a third overlap the next. */
export async function inject(kinds: Injection[], { count, random, progress, log }: Options) {
  const hits: string[] = [];
  const failures: unknown[] = [];
  const running = new Map<string, Promise<void>>();

  async function attempt({ name, run }: Injection, size: number) {
    const startedAt = Date.now();
    if (await run(size)) log(`${hits.push(name)}/${count} ${name}, ${Math.round((Date.now() - startedAt) / 1000)} s`);
  }

  /** Without it, the faults would keep meeting the same few nodes at the same step. */
  async function respite() {
    const enough = progress() + 3;
    const limit = AbortSignal.timeout(LONGEST_RESPITE_MS);
    await eventually('progress', () => progress() >= enough, limit).catch(() => undefined);
  }

  for (let deck: Injection[] = []; hits.length < count && failures.length === 0;) {
    if (deck.length === 0) deck = [...kinds];
    const failovers = deck.filter(({ isFailover }) => isFailover);
    const injection = random.pick(failovers.length > 0 && hits.length % 2 === 0 ? failovers : deck);
    deck.splice(deck.indexOf(injection), 1);
    const [size, overlaps] = [random.fraction(), random.chance(1 / 3)];
    await running.get(injection.target);
    const done = attempt(injection, size).catch((error) => void failures.push(error));
    running.set(injection.target, done);
    if (!overlaps) await done.then(respite);
  }
  await Promise.all(running.values());
  if (failures.length > 0) throw failures[0];
  return hits;
}
