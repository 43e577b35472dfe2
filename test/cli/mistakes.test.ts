import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { sendEvents } from '../../client/send.js';
import { parseConfig } from '../../config/load.js';
import { configOfChart, isChartValues } from '../../config/other-formats.js';
import { packageRoot } from '../../platform/package-root.js';
import { saved } from '../config/support.js';

function lazaret(...args: string[]) {
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [join(packageRoot(), 'dist/cli/main.js'), ...args], (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const SLIPPED_LADDER = 'remediation: { ladders: { RESTART_MB: [reboot] } }';

describe('config check', () => {
  test('names each slip, and exits 2 for a rule that can never match', async () => {
    const file = saved(`${SLIPPED_LADDER}
quarantine:
  ruleSets:
    - name: fatal
      cordon: { shouldCordon: true }
      match:
        any:
          - { kind: HealthEvent, expression: event.isFatl }
          - { kind: HealthEvent, expression: event.recommendedAction == 'RESTART_VM' }`);
    const { status, stdout, stderr } = await lazaret('config', 'check', file, '-o', 'json');
    const warnings = ['event.isFatal?', '== 15 (RESTART_VM)?', 'RESTART_BM?'].map((form) =>
      expect.stringContaining(form),
    );
    expect([status, JSON.parse(stdout)]).toMatchObject([2, { valid: false, warnings }]);
    expect(stderr.trim().split('\n')).toEqual([...warnings, 'lazaret: a rule can never match']);
  });

  test('only warns of other slips, unless it is strict, and takes options before its name', async () => {
    const file = saved(SLIPPED_LADDER);
    const [mild, strict] = await Promise.all([
      lazaret('--config', file, 'config', 'check'),
      lazaret(`-c${file}`, 'config', '--output=json', 'check', '--strict'),
    ]);
    expect(mild).toMatchObject({ status: 0, stdout: expect.stringContaining('loads, with 1 warning') });
    expect([strict.status, JSON.parse(strict.stdout).valid]).toEqual([2, false]);
  });

  test("checks the config in the chart's values", async () => {
    const { status, stderr } = await lazaret('config', 'check', saved('image: { tag: a }\nconfig: { dryRn: false }'));
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/\nlazaret: \S+ unknown key "dryRn"; did you mean dryRun\?\n$/),
    ]);
  });

  test("knows the chart's keys and defaults", () => {
    const values = parse(readFileSync('deploy/helm/lazaret/values.yaml', 'utf8'));
    expect(Object.keys(values).filter((key) => !isChartValues({ [key]: values[key] }))).toEqual([]);
    expect(isChartValues({ agent: { drills: true }, nvsentinel: { store: { uri: 'mongodb://db' } } })).toBe(false);
    expect(configOfChart({})).toEqual(configOfChart(values));
    expect(parseConfig(configOfChart(values)).dryRun).toBe(true);
  });
});

test("events go to the server's address or to the endpoint's, and any other is named", async () => {
  const server = createServer((request, response) => {
    response.statusCode = /^(\/behind)?\/v1\/events$/.test(request.url!) ? 202 : 404;
    request.resume().on('end', () => response.end(JSON.stringify({ accepted: request.url, error: 'Not Found' })));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const pathFor = async (path: string) =>
    (await sendEvents(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, [])).accepted;

  for (const path of ['', '/', '/v1/events', '/v1/events/']) expect(await pathFor(path)).toBe('/v1/events');
  for (const path of ['/behind', '/behind/v1/events']) expect(await pathFor(path)).toBe('/behind/v1/events');
  await expect(pathFor('/metrics')).rejects.toThrow(/\/metrics\/v1\/events answered 404.*listen\.http/);
});
