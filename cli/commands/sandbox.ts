import { once, setMaxListeners } from 'node:events';
import type { Happening } from '../../tools/sandbox/tour.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { print, render } from '../output.js';
import { untilInterrupted } from '../terminal.js';

interface Options extends CommonOptions {
  once?: boolean;
  demo?: boolean;
}

const PARENT_POLL_MS = 250;

export default command('sandbox', 'Run Lazaret on local servers and a simulated fleet, and show one repair.', 'sandbox')
  .option('--once', 'exit after that repair')
  .option('--demo', 'then add racks with faults, an incident, a maintenance and a past, to look at in the console')
  .action(async (options: Options) => {
    if (options.config) throw new UsageError('the sandbox writes its own config, which you can edit while it runs');
    const stop = untilAbandoned();
    const { announceSandbox, findSandbox } = await import('../../tools/sandbox/pointer.js');
    const other = options.once ? undefined : findSandbox();
    if (other) {
      throw new Error(`a sandbox already runs as process ${other.pid}; stop it, or set LAZARET_SANDBOX to a new file`);
    }
    const { withSandbox } = await import('../../tools/sandbox/start.js');
    const { addFleet, BUSY_NODE, FLEET } = await import('../../tools/sandbox/fleet.js');
    const { showRepair } = await import('../../tools/sandbox/tour.js');
    const { startNodeAgent } = await import('../../tools/sandbox/node-agent.js');
    const { guideTo } = await import('../../tools/sandbox/guide.js');
    const { addDemo } = await import('../../tools/sandbox/demo/index.js');
    const { DEMO_SETTINGS } = await import('../../tools/sandbox/demo/racks.js');

    const say = (line: string): void => (options.output === 'json' ? console.error : console.log)(render([line]));
    const story: Happening[] = [];
    function tell(happening: Happening): void {
      story.push(happening);
      say(`${happening.seconds.toFixed(1).padStart(6)} s  ${happening.source.padEnd(7)}  ${happening.text}`);
    }

    let shown = false;
    await withSandbox(
      { log: console.error, stop, settings: options.demo ? DEMO_SETTINGS : {} },
      async (sandbox, ended) => {
        const { kube, send, atEnd, programs, ...addresses } = sandbox;
        await addFleet(kube, ended);
        const kernelLog = await startNodeAgent(sandbox, BUSY_NODE);
        say(`${FLEET.length} GPU nodes run a Deployment under a PodDisruptionBudget, and a batch job.`);
        say(`A GPU of ${BUSY_NODE} now falls off the bus, and the agent there reads it in the kernel's log.`);
        await showRepair(sandbox, kernelLog, tell, ended);
        shown = true;
        if (options.once) return print(options, { story }, [`${BUSY_NODE} is back in service.`]);

        if (options.demo) await addDemo(sandbox, ended);
        const withdraw = announceSandbox(sandbox.configFile);
        print(options, { ...addresses, kubectl: programs.kubectl, story }, guideTo(sandbox));
        if (!ended.aborted) await once(ended, 'abort');
        withdraw();
      },
    );
    if (!shown) throw new Error('interrupted');
  });

/** Aborts at Ctrl-C, when the terminal closes, and when the parent process is gone. */
function untilAbandoned(): AbortSignal {
  const abandoned = new AbortController();
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || abandoned.abort(), PARENT_POLL_MS).unref();
  process.once('SIGHUP', () => abandoned.abort());
  const stop = AbortSignal.any([untilInterrupted(), abandoned.signal]);
  setMaxListeners(0, stop);
  return stop;
}
