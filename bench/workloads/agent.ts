import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { COUNTERS } from '../../agent/nic/ports.js';
import type { EventInput } from '../../client/send.js';
import { fakeMachine, gpuXml, linksText, xid } from '../../test/agent/support.js';
import { MAIN } from '../../test/support/lazaret.js';
import { until } from '../../test/support/until.js';
import { median, percentile, type Workload } from '../lab/figures.js';
import { inLab, type Lab } from '../lab/lab.js';
import { cpuOf, peakMegabytesOf, untilQuiet } from '../lab/usage.js';

const GPUS = Array.from({ length: 8 }, (_, index) => `0000:${index + 1}a:00`);
const FLOOD = { seconds: 30, linesPerTick: 60, tickMs: 100 };
/** A real GPU's part of the XML is some 60 kB, mostly its list of clocks. */
const CLOCKS = `<supported_clocks>${'\n<supported_graphics_clock>1980 MHz</supported_graphics_clock>'.repeat(900)}</supported_clocks>`;

export const agent: Workload = {
  title: 'The agent, on files that stand for 8 GPUs and 10 ports, with its relay on',
  targets: {
    'idle, % of a core': { atMost: 1 },
    'peak resident, flood included, MB': { atMost: 80 },
    'line to ingest P99, ms': { atMost: 100 },
    'distinct faults lost at 600 lines/s': { atMost: 0 },
    'scan of 1 GB over scan of 1 MB, peak resident': { atMost: 1.1 },
  },
  run: (scale) =>
    inLab(async (lab) => {
      const { url } = await lab.startLazaret({ dryRun: true });
      const { address, arrivals } = await timeArrivals(lab, url);
      const machine = equip(lab);
      const { pid } = machine.startAgent(`--url=${address}`, '--node=n1', `--relay=${machine.path('relay.sock')}`);
      await until('the first report', () => arrivals.size > 0);
      await untilQuiet();

      const [idleMs, cpuBefore] = [120_000 * scale, cpuOf(pid)];
      await sleep(idleMs);
      const idle = (100 * (cpuOf(pid) - cpuBefore)) / idleMs;
      const idleMegabytes = peakMegabytesOf(pid);

      let code = 1000;
      const delays: number[] = [];
      while (delays.length < 200 * scale) {
        const start = performance.now();
        machine.log(xid(++code));
        await until('the line to arrive', () => arrivals.has(String(code)));
        delays.push(arrivals.get(String(code))! - start);
        await sleep(50 * Math.random());
      }

      const [firstCode, floodStart, cpuAtStart] = [code + 1, performance.now(), cpuOf(pid)];
      for (let tick = 1; tick <= (FLOOD.seconds * scale * 1000) / FLOOD.tickMs; tick++) {
        const repeat = (_: unknown, sm: number) =>
          xid(13, `Graphics SM Warp Exception on (GPC 1, TPC 2, SM ${sm}): x`, GPUS[sm % 8]);
        machine.log(...Array.from({ length: FLOOD.linesPerTick - 1 }, repeat), xid(++code));
        await sleep(floodStart + tick * FLOOD.tickMs - performance.now());
      }
      const busy = (100 * (cpuOf(pid) - cpuAtStart)) / (performance.now() - floodStart);
      await sleep(2000);
      const { faults } = await (await fetch(`${url}/v1/nodes/n1`)).json();
      const stored = faults.filter(({ errorCode }) => Number(errorCode) >= firstCode).length;

      const [small, large] = [await scanOf(1e6), await scanOf(1e9 * scale)];
      return {
        'idle, % of a core': idle,
        'peak resident while idle, MB': idleMegabytes,
        'peak resident, flood included, MB': peakMegabytesOf(pid),
        'line to ingest P50, ms': median(delays),
        'line to ingest P99, ms': percentile(delays, 0.99),
        'at 600 lines/s, % of a core': busy,
        'distinct faults lost at 600 lines/s': code + 1 - firstCode - stored,
        'scan of 1 MB, peak resident, MB': small.megabytes,
        'scan of 1 GB, peak resident, MB': large.megabytes,
        'scan of 1 GB over scan of 1 MB, peak resident': large.megabytes / small.megabytes,
        'scan, MB/s': (1000 * scale) / large.seconds,
        'load average': Number(readFileSync('/proc/loadavg', 'utf8').split(' ')[1]),
      };
    }),
};

function equip({ atEnd }: Lab) {
  const machine = fakeMachine(atEnd);
  const gpus = GPUS.map((gpu) => gpuXml(gpu).replace('<processes>', `${CLOCKS}<processes>`));
  machine.hasGpus(gpus, GPUS.map((gpu) => linksText(gpu, 18)).join(''));
  for (const gpu of GPUS) machine.hasOnBus(`${gpu}.0`);
  const counters = Object.entries(COUNTERS).map(([name, { folder }]) => [`${folder}/${name}`, 0]);
  for (let index = 0; index < 10; index++) machine.hasPort(`mlx5_${index}`, Object.fromEntries(counters));
  return machine;
}

/** Passes requests on to ingest, and notes when each error code first came. */
async function timeArrivals({ atEnd }: Lab, url: string) {
  const arrivals = new Map<string, number>();
  const server = createServer(async (incoming, answer) => {
    const events = incoming.method === 'POST' ? ((await json(incoming)) as EventInput[]) : undefined;
    for (const code of events?.flatMap(({ errorCode = [] }) => errorCode) ?? []) {
      if (!arrivals.has(code)) arrivals.set(code, performance.now());
    }
    request(url + incoming.url, { method: incoming.method }, (reply) => reply.pipe(answer.writeHead(reply.statusCode!)))
      .on('error', () => answer.destroy())
      .end(events && JSON.stringify(events));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return { address: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, arrivals };
}

/** A syslog in which one line in twenty is an Xid, through a pipe. */
async function scanOf(bytes: number) {
  const line = (_: unknown, index: number) =>
    `Mar  4 09:15:02 gpu-7 kernel: [ 812.${100_000 + index}] ` +
    `${index % 20 ? `cni0: port ${index}(veth${index}) entered forwarding state` : xid(13, `pid=${index}, name=python, Ch 8`)}\n`;
  const piece = Buffer.from(Array.from({ length: 1000 }, line).join(''));
  const child = spawn(process.execPath, [MAIN, 'scan', '-'], { stdio: ['pipe', 'ignore', 'inherit'] });
  const start = performance.now();
  for (let written = 0; written < bytes; written += piece.length) {
    await new Promise((resolve) => child.stdin.write(piece, resolve));
  }
  const seconds = (performance.now() - start) / 1000;
  // The pipe holds what it has yet to read.
  await sleep(1000);
  const megabytes = peakMegabytesOf(child.pid!);
  child.stdin.end();
  await once(child, 'close');
  return { megabytes, seconds };
}
