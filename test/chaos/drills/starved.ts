import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Serve } from '../../support/lazaret.js';
import { inParallel, nodeNames, onStage, type Run } from '../stage.js';
import { sendFaults, untilBackInService, WIDE_LIMITS } from './burst.js';

const HOGS_PER_CORE = 6;
const FREEZES = 4;
/** Longer than the 5 s that Temporal's SDK allows one call into workflow code. */
const FREEZE_MS = 7000;

/** A burst while busy loops take most of each processor, and the worker now and then gets none at all. */
export function starved(run: Run) {
  return onStage(run, WIDE_LIMITS, async (stage) => {
    const names = nodeNames(run.nodes);
    await inParallel(names, (name) => stage.rig.addNode(name));
    const [ingest, worker] = await Promise.all([
      stage.startServe({ role: 'ingest' }),
      stage.startServe({ role: 'worker' }),
    ]);

    const hogs = Array.from(
      { length: HOGS_PER_CORE * availableParallelism() },
      () => new Worker('for (;;);', { eval: true }),
    );
    const startedAt = Date.now();
    try {
      await sendFaults(names, [ingest.url]);
      await freezeRepeatedly(worker);
      await Promise.race([untilBackInService(stage, names), worker.exited]);
    } finally {
      await Promise.all(hogs.map((hog) => hog.terminate()));
    }
    assert.ok(worker.running, `the worker has ended:\n${worker.logs(15)}`);
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    return [`${names.length} nodes beside ${hogs.length} busy loops: all back in ${seconds} s, each after one reboot`];
  });
}

async function freezeRepeatedly(worker: Serve) {
  for (let count = 0; count < FREEZES; count++) {
    await sleep(FREEZE_MS);
    worker.signal('SIGSTOP');
    await sleep(FREEZE_MS);
    worker.signal('SIGCONT');
  }
}
