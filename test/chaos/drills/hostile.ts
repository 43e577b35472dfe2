import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { gpuFault } from '../../../tools/sandbox/cluster/index.js';
import type { Serve } from '../../support/lazaret.js';
import { peakMegabytes } from '../../support/peak-memory.js';
import type { Rig } from '../../support/rig.js';
import { onChartLayout } from '../chart-layout.js';
import { HOSTILE_SENDERS } from '../hostile-senders.js';
import { eventually } from '../patience.js';
import { inParallel, NO_LIMITS, nodeNames, type Run } from '../stage.js';

/** The Helm chart's limits, in MiB. Under such a limit, Node.js gives its heap half. */
const LIMITS = { ingest: 1024, worker: 2048 };
const MOST_DELAY_MS = 2000;
const PROBES = 5;
const HEAD_START_MS = 2000;

const heapOf = (role: keyof typeof LIMITS) => ({ NODE_OPTIONS: `--max-old-space-size=${LIMITS[role] / 2}` });

/**
 * One hostile sender after another, while a quiet one reports faults to the same process. There are no tokens and all but
 * one share its address, so Lazaret cannot tell the two apart.
 */
export function hostile(run: Run) {
  const config = { ...NO_LIMITS, remediation: { enabled: false } };
  const heaps = { ingest: heapOf('ingest'), worker: heapOf('worker') };
  return onChartLayout(
    run,
    config,
    async ({ stage: { rig }, replicas }) => {
      const [ingest] = replicas.ready('ingest') as [Serve];
      const ownNodes = nodeNames(12);
      await inParallel(ownNodes, (name) => rig.addNode(name));
      let victims = 0;
      async function slowestCordon() {
        const took: number[] = [];
        while (took.length < PROBES) took.push(await timeToCordon(rig, ingest, `quiet-${++victims}`));
        return Math.max(...took);
      }

      await slowestCordon();
      const undisturbed = await slowestCordon();
      const findings = [`the slowest of ${PROBES} cordons, undisturbed: ${undisturbed} ms`];
      let worst = 0;
      for (const name of Object.keys(HOSTILE_SENDERS)) {
        if (run.sender && !run.sender.some((words) => name.includes(words))) continue;
        const target = JSON.stringify({ url: ingest.url, grpcAddress: ingest.grpcAddress, ownNodes });
        const sender = fork(new URL('../hostile-process.ts', import.meta.url), [name, target]);
        await once(sender, 'message');
        await sleep(HEAD_START_MS);
        const took = await slowestCordon();
        assert.ok(sender.kill(), `the sender of ${name} has ended too soon`);
        findings.push(`beside ${name}: ${took} ms`);
        run.log(`${findings.at(-1)}; ${(await peaks()).map(({ text }) => text).join(', ')}`);
        worst = Math.max(worst, took);
        assert.deepEqual(replicas.crashes, []);
        await eventually(
          'the backlog to be folded',
          async () => !(await rig.db.collection('events').findOne({ pending: true }, { projection: { _id: 1 } })),
        );
      }

      function peaks() {
        return Promise.all(
          (['ingest', 'worker'] as const).map(async (role) => {
            const peak = Math.max(...(await Promise.all(replicas.ready(role).map(peakMegabytes))));
            return { text: `${role} ${peak} MB`, isWithinLimit: peak * 1e6 < LIMITS[role] * 2 ** 20 };
          }),
        );
      }
      const memory = await peaks();
      findings.push(`peak memory: ${memory.map(({ text }) => text).join(', ')}`);
      assert.ok(
        worst - undisturbed < MOST_DELAY_MS && memory.every(({ isWithinLimit }) => isWithinLimit),
        findings.join('\n'),
      );
      return findings;
    },
    heaps,
  );
}

/** It is not sent twice: a refusal fails the run. */
async function timeToCordon(rig: Rig, { url }: Serve, node: string) {
  await rig.addNode(node);
  await sleep(500);
  const began = performance.now();
  const response = await fetch(`${url}/v1/events`, { method: 'POST', body: JSON.stringify(gpuFault(node)) });
  assert.equal(response.status, 202, await response.text());
  while (!(await rig.node(node)).spec.unschedulable) {
    assert.ok(performance.now() - began < 60_000, `${node} is not cordoned after a minute`);
    await sleep(20);
  }
  return Math.round(performance.now() - began);
}
