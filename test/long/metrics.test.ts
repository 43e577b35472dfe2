import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Store } from '../../platform/store/store.js';
import { registry } from '../../platform/telemetry/metrics.js';
import { refreshGauges } from '../../server/gauges.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { startRig, type Rig } from '../support/rig.js';
import { systemProgram } from '../support/tools.js';
import { LONG_WAIT_MS, until } from '../support/until.js';

const NODES = Array.from({ length: 50 }, (_, index) => `cycled-${index}`);
const ROUNDS = 4;
const CONFIG = {
  breaker: { enabled: false },
  budgets: [],
  remediation: { ladders: { RESTART_VM: Array(ROUNDS).fill('reboot') } },
};

const promtool = systemProgram('promtool');

async function scrape(url: string) {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(lines.map((line) => [line.replace(/ \S+$/, ''), Number(line.split(' ').at(-1))]));
}

describe('metrics', () => {
  let rig: Rig;
  let ingest: string;
  let worker: string;
  beforeAll(async () => {
    rig = await startRig(CONFIG, { serve: false });
    ingest = (await rig.startServe({ role: 'ingest' })).url;
    await Promise.all(NODES.map((node) => rig.addNode(node, { knobs: { 'reboot-ms': 0 } })));
  });
  afterAll(() => rig.close());

  test('with no worker, a fault shows as unseen and keeps its age', async () => {
    await rig.addNode('first');
    const generatedTimestamp = (await rig.node('first')).metadata.creationTimestamp;
    await rig.send(gpuFault('first', { recommendedAction: 'NONE', generatedTimestamp }));
    const { since } = await rig.reaches('first', 'pending', 'a worker');
    expect(Date.parse(since ?? '')).toBe(Date.parse(generatedTimestamp));
    const series = await scrape(ingest);
    expect(series).toMatchObject({ 'lazaret_nodes{phase="pending"}': 1, lazaret_store_up: 1 });
    expect(series.lazaret_unseen_age_seconds).toBeGreaterThan(0);
  });

  test('a process that cannot read MongoDB leaves the gauges out', async () => {
    const store = await Store.open({ uri: rig.servers.mongoUri, database: rig.db.databaseName, retention: 1 });
    const series = async () => refreshGauges(store).then(() => registry.metrics());
    expect(await series()).toMatch(/^lazaret_nodes{phase="pending"} 1$/m);
    await store.close();
    const without = await series();
    expect(without).toMatch(/^lazaret_store_up 0$/m);
    expect(without).not.toMatch(/^lazaret_(nodes|breaker_tripped)/m);
  });

  test('every replica reports the same nodes', async () => {
    worker = (await rig.startServe({ role: 'worker' })).url;
    await rig.reaches('first', 'needs-attention');
    for (const series of [await scrape(ingest), await scrape(worker)]) {
      expect(series).toMatchObject({
        'lazaret_nodes{phase="pending"}': 0,
        'lazaret_nodes{phase="needs-attention"}': 1,
        lazaret_nodes_stuck: 1,
        lazaret_unseen_age_seconds: 0,
      });
      expect(series['lazaret_oldest_wait_seconds{phase="needs-attention"}']).toBeGreaterThan(0);
    }
    await expect.poll(async () => (await scrape(worker)).lazaret_drain_duration_seconds_count).toBe(1);
    await rig.deleteNode('first');
    expect(await rig.outcome('first')).toBe('node-gone');
  });

  test('200 repairs of 50 nodes leave nothing ongoing, and add no series', { timeout: 600_000 }, async () => {
    const released = 'lazaret_episodes_total{outcome="released"}';
    const names: string[][] = [];
    for (let round = 1; round <= ROUNDS; round++) {
      await rig.send(...NODES.map((node) => gpuFault(node)));
      // Fifty repairs side by side take a slow machine more than a minute.
      const wanted = { 'ledger.lastEpisode.number': round };
      const allReleased = async () => (await rig.db.collection('ledgers').countDocuments(wanted)) >= NODES.length;
      await until('the releases', allReleased, LONG_WAIT_MS);
      await expect.poll(async () => (await scrape(worker))[released]).toBe(round * NODES.length);
      names.push(Object.keys(await scrape(worker)).filter((name) => !name.startsWith('lazaret_step_failures')));
    }
    expect(names.at(-1)).toEqual(names[0]);
    expect(names[0].filter((name) => name.includes('cycled'))).toEqual([]);

    const series = await scrape(worker);
    const ongoing = Object.entries(series).filter(([name]) => /^lazaret_(nodes|oldest_wait)/.test(name));
    expect(new Set(ongoing.map(([, value]) => value))).toEqual(new Set([0]));
    expect(series).toMatchObject({
      'lazaret_orders_total{purpose="repair",action="reboot",result="succeeded"}': 200,
      'lazaret_repair_duration_seconds_count{action="reboot"}': 200,
      // These also count the node of the tests before.
      lazaret_time_to_cordon_seconds_count: 201,
      lazaret_drain_duration_seconds_count: 201,
      lazaret_out_of_service_seconds_count: 201,
    });
    await expect.poll(async () => (await scrape(ingest))['lazaret_permits{gate="disrupt"}']).toBe(0);
  });

  test.skipIf(!promtool)("they follow Prometheus' conventions", async () => {
    const input = await (await fetch(`${worker}/metrics`)).text();
    expect(execFileSync(promtool ?? '', ['check', 'metrics'], { input, encoding: 'utf8' })).toBe('');
  });
});
