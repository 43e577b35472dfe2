import { Argument, program } from 'commander';
import { cpus } from 'node:os';
import { isIsolated, runIsolated, whyNoIsolation } from '../test/peers/isolation.js';
import { whyNotAtHand } from './contenders/nvsentinel.js';
import { report as describe, type Figures } from './lab/figures.js';
import { BARE, DIRECT, NVSENTINEL, ROWS, type Rival } from './versus/entries.js';
import { versus } from './versus/index.js';
import { agent } from './workloads/agent.js';
import { fleetConsole } from './workloads/console.js';
import { drain } from './workloads/drain.js';
import { episode } from './workloads/episode.js';
import { flood } from './workloads/flood.js';
import { growth } from './workloads/growth.js';
import { ingest } from './workloads/ingest.js';
import { patterns } from './workloads/patterns.js';
import { report } from './workloads/report.js';
import { start } from './workloads/start.js';

const WORKLOADS = { drain, ingest, flood, growth, episode, agent, report, patterns, start, console: fleetConsole };

interface Options {
  runs: number;
  scale: number;
  onlyLazaret?: boolean;
  bare: boolean;
}

program
  .name('npm run bench --')
  .description(
    `versus stands for the rows ${ROWS.join(', ')}. They include NVSentinel if $PEERS_DIR/bin has its programs.`,
  )
  .addArgument(new Argument('[workloads...]', 'by default all').choices(['versus', ...ROWS, ...Object.keys(WORKLOADS)]))
  .option('--runs <count>', 'how many runs the medians are taken of', positive, 3)
  .option('--scale <factor>', 'below 1, shrinks the sizes for a quick look', positive, 1)
  .option('--only-lazaret', 'in the rows of versus, runs no other contender')
  .option('--no-bare', 'in the rows of versus, leaves out the bare workflows')
  .action(bench);
await program.parseAsync();

async function bench(chosen: string[], options: Options) {
  const { runs, scale } = options;
  const isChosen = (name: string) => chosen.length === 0 || chosen.includes(name);
  const rows = ROWS.filter((row) => isChosen(row) || isChosen('versus'));
  const rivals = rows.length === 0 || options.onlyLazaret ? [] : findRivals(options);
  if (rivals.includes(NVSENTINEL) && !isIsolated()) {
    process.exit(await runIsolated([process.execPath, '--import', 'tsx', ...process.argv.slice(1)]));
  }

  console.log(`${cpus().length} cores (${cpus()[0]?.model}), Node ${process.version}, scale ${scale}`);
  console.log(`Medians of ${runs} runs, with the range.\n`);
  if (rows.length > 0) console.log(await versus(rows, rivals, runs, scale));
  for (const [, workload] of Object.entries(WORKLOADS).filter(([name]) => isChosen(name))) {
    const results: Figures[] = [];
    while (results.length < runs) results.push(await workload.run(scale));
    console.log(describe(workload, results));
  }
}

function findRivals({ bare }: Options): Rival[] {
  const obstacle = whyNotAtHand() ?? (isIsolated() ? undefined : whyNoIsolation());
  if (obstacle) console.log(`NVSentinel is left out: ${obstacle}`);
  return [...(obstacle ? [] : [NVSENTINEL]), DIRECT, ...(bare ? [BARE] : [])];
}

function positive(text: string) {
  return Number(text) > 0 ? Number(text) : program.error(`${text} is not a number above 0`);
}
