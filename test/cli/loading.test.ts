import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CLEAN_ENV, MAIN } from '../support/lazaret.js';

/** Every start pays for these, so weigh a new one with `npm run bench -- start`. */
const TO_PARSE_AND_PRINT = ['commander', 'fast-string-truncated-width', 'fast-string-width'];
const TO_CHECK_THE_INPUT = ['fastest-levenshtein', 'zod'];

const REFUSAL = 'the request has arrived';
const api = createServer((_request, response) =>
  response.writeHead(409).end(JSON.stringify({ code: 'conflict', error: REFUSAL })),
);

beforeAll(() => once(api.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void api.close());

/** V8's coverage names every script that a process has run, whether it was imported or required. */
async function run(...args: string[]) {
  const folder = await mkdtemp(join(tmpdir(), 'lazaret-loading-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const env = { ...CLEAN_ENV, NODE_V8_COVERAGE: folder };
  const output = await new Promise<string>((resolve) =>
    execFile(process.execPath, [MAIN, ...args], { env }, (_error, stdout, stderr) => resolve(stdout + stderr)),
  );
  const [file = ''] = await readdir(folder);
  const { result } = JSON.parse(await readFile(join(folder, file), 'utf8')) as { result: { url: string }[] };
  const packages = result.flatMap(({ url }) => /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? []);
  return { output, packages: [...new Set(packages)].sort() };
}

test('the list of all commands loads none of what they work with', async () => {
  expect(await run('--help')).toEqual({ output: expect.stringContaining('Commands:'), packages: TO_PARSE_AND_PRINT });
});

test.for(['status', 'history gpu-1', 'release gpu-1 --reason test', 'breaker trip --reason test', 'report'])(
  'through the API, %s loads no client of MongoDB, Temporal or Kubernetes, and no config',
  async (command) => {
    const server = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
    expect(await run(...command.split(' '), '--server', server)).toEqual({
      output: expect.stringContaining(REFUSAL),
      packages: [...TO_PARSE_AND_PRINT, ...TO_CHECK_THE_INPUT],
    });
  },
);
