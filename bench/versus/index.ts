/** The rows in which Lazaret is compared with others, all in the same run. */
import type { Contender } from '../contenders/contender.js';
import type { Figures } from '../lab/figures.js';
import { inLab, type Lab } from '../lab/lab.js';
import { OURS, type Entry, type Rival, type Row } from './entries.js';
import { timeBehindBacklog } from './rows/backlog.js';
import { timeBurst } from './rows/burst.js';
import { weighMemory } from './rows/memory.js';
import { timeOneCordon } from './rows/one-cordon.js';
import { timeOneDrain } from './rows/one-drain.js';
import { setStage, type Stage } from './stage.js';
import { tabulate } from './table.js';

export async function versus(chosen: Row[], rivals: Rival[], runs: number, scale: number) {
  // The way to the last request passes the last cordon.
  const wanted: Row[] = chosen.includes('burst-request') ? [...chosen, 'burst-cordon'] : chosen;
  const entries = [OURS, ...rivals].filter(({ rows }) => rows.some((row) => wanted.includes(row)));
  const results = new Map<Entry, Figures[]>(entries.map((entry) => [entry, []]));
  for (let run = 1; run <= runs; run++) {
    // Neither always goes first, so that a machine that speeds up or slows down favours nobody.
    for (const entry of run % 2 === 1 ? entries : entries.toReversed()) {
      const start = performance.now();
      const rows = wanted.filter((row) => entry.rows.includes(row));
      results.get(entry)!.push(await measure(entry.contender, rows, scale));
      console.error(`Run ${run} of ${entry.contender.name} took ${Math.round((performance.now() - start) / 1000)} s.`);
    }
  }
  return tabulate(results, rivals);
}

/** The timed rows share one set of servers. Memory needs a fleet of its own, and processes that have done nothing else. */
async function measure(contender: Contender, rows: Row[], scale: number): Promise<Figures> {
  const timed = rows.some((row) => row !== 'memory');
  return {
    ...(timed && (await inLab((lab) => timeInTurn(lab, contender, rows, scale)))),
    ...(rows.includes('memory') && (await inLab((lab) => weighMemory(lab, contender, scale)))),
  };
}

async function timeInTurn(lab: Lab, contender: Contender, rows: Row[], scale: number) {
  // The burst comes last, because clearing up after it would take as long again.
  const steps: [Row, (stage: Stage) => Promise<Figures>][] = [
    ['one-cordon', timeOneCordon],
    ['one-drain', timeOneDrain],
    ['backlog', timeBehindBacklog],
    ['burst-cordon', (stage) => timeBurst(stage, rows.includes('burst-request'))],
  ];
  const stage = await setStage(lab, contender, scale);
  const figures: Figures = {};
  for (const [, time] of steps.filter(([row]) => rows.includes(row))) {
    await stage.reset();
    Object.assign(figures, await time(stage));
  }
  return figures;
}
