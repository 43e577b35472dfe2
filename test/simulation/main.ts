/** `npm run simulation -- [--seed N] [--runs N]` */
import { randomInt } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { messageOf } from '../../core/text.js';
import { Run } from './run.js';
import { trailOf } from './trail.js';
import { Broken } from './witness.js';

const { values } = parseArgs({ options: { seed: { type: 'string' }, runs: { type: 'string', default: '1000' } } });
const [first, runs] = [Number(values.seed ?? randomInt(1e9)), Number(values.runs)];
if (![first, runs].every(Number.isInteger) || runs < 1) throw new Error('--seed and --runs must be whole numbers');
console.log(`Seeds ${first} to ${first + runs - 1}`);

const totals: Record<string, number> = {};
let failures = 0;
for (let seed = first; seed < first + runs; seed++) {
  const run = new Run(seed);
  await run.play().catch((error: unknown) => {
    failures++;
    console.log(`Seed ${seed}: ${messageOf(error)}`);
    if (runs === 1) console.log(error instanceof Broken ? trailOf(run.witness, error) : error);
  });
  for (const [name, count] of Object.entries({ ...run.network.counts, ...run.counts }))
    totals[name] = (totals[name] ?? 0) + count;
  await setImmediate();
}
console.log({ runs, failures, ...totals });
if (failures > 0 && runs > 1) console.log('To see what happened in one: npm run simulation -- --runs 1 --seed SEED');
process.exitCode = failures > 0 ? 1 : 0;
