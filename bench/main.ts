import { Argument, program } from 'commander';
import { cpus } from 'node:os';
import { report, type Figures } from './lab/figures.js';
import { burst } from './workloads/burst.js';
import { drain } from './workloads/drain.js';
import { episode } from './workloads/episode.js';
import { flood } from './workloads/flood.js';
import { growth } from './workloads/growth.js';
import { idle } from './workloads/idle.js';
import { ingest } from './workloads/ingest.js';
import { memory } from './workloads/memory.js';

const WORKLOADS = { idle, burst, drain, ingest, flood, memory, growth, episode };
type Name = keyof typeof WORKLOADS;

program
  .name('npm run bench --')
  .addArgument(new Argument('[workloads...]', 'by default all').choices(Object.keys(WORKLOADS)))
  .option('--runs <count>', 'how many runs the medians are taken of', positive, 3)
  .option('--scale <factor>', 'below 1, shrinks the sizes for a quick look', positive, 1)
  .action(async (chosen: Name[], { runs, scale }: { runs: number; scale: number }) => {
    console.log(`${cpus().length} cores (${cpus()[0]?.model}), Node ${process.version}, scale ${scale}`);
    console.log(`Medians of ${runs} runs, with the range.\n`);
    for (const name of chosen.length > 0 ? chosen : (Object.keys(WORKLOADS) as Name[])) {
      const results: Figures[] = [];
      while (results.length < runs) results.push(await WORKLOADS[name].run(scale));
      console.log(report(WORKLOADS[name], results));
    }
  });
await program.parseAsync();

function positive(text: string) {
  return Number(text) > 0 ? Number(text) : program.error(`${text} is not a number above 0`);
}
