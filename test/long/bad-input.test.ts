import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { writeKubeconfig } from '../../tools/sandbox/servers/credentials.js';
import { storedEvents } from '../support/journal.js';
import type { Serve } from '../support/lazaret.js';
import { ruleSet } from '../support/quarantine.js';
import { MEBIBYTE, stalledUpload } from '../support/raw-senders.js';
import { startRelay } from '../support/relay.js';
import { startRig, type Rig } from '../support/rig.js';

const IN_LAB = "'lab' in node.metadata.labels";
const CONFIG = {
  quarantine: {
    ruleSets: [
      ruleSet('fatal', 'event.isFatal'),
      ruleSet('network', "event.componentClass == 'NIC'"),
      { name: 'lab', match: { all: [{ kind: 'Node', expression: IN_LAB }] }, taint: { key: 'lab' } },
    ],
  },
};

let rig: Rig;
let dead: Awaited<ReturnType<typeof startRelay>>;
let toMongo: typeof dead;
/** It reaches MongoDB, and neither Temporal nor Kubernetes. */
let serve: Serve;

beforeAll(async () => {
  rig = await startRig(CONFIG, { serve: false });
  [dead, toMongo] = await Promise.all([startRelay(), startRelay(Number(new URL(rig.servers.mongoUri).port))]);
  const kubeconfig = join(rig.dir, 'dead.kubeconfig');
  await writeKubeconfig(kubeconfig, { server: `https://${dead.address}` }, 'none');
  const env = {
    LAZARET_MONGODB_URI: `mongodb://${toMongo.address}/?directConnection=true`,
    LAZARET_TEMPORAL_ADDRESS: dead.address,
    LAZARET_KUBERNETES_KUBECONFIG: kubeconfig,
  };
  serve = await rig.startServe({ env });
});
afterAll(async () => {
  await rig.close();
  for (const relay of [dead, toMongo]) relay.close();
});

const stored = async (node: string) => (await storedEvents(rig.db, node)).length;

async function post(body: unknown, headers = {}) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const response = await fetch(`${serve.url}/v1/events`, { method: 'POST', headers, body: text });
  const answer = (await response.json()) as object;
  return { status: response.status, retryAfter: response.headers.get('retry-after'), ...answer };
}

async function saved(name: string, content: string) {
  await writeFile(join(rig.dir, name), content);
  return join(rig.dir, name);
}

describe('ingest', () => {
  test.each([
    [400, { isFatal: 'very' }, { index: 1, field: 'isFatal', error: expect.stringContaining('events[1].isFatal') }],
    [413, { message: 'x'.repeat(70_000) }, { index: 1, error: 'events[1] is larger than 64 KiB' }],
  ])('answers %i, names the event, and stores nothing of its batch', async (status, fields, answer) => {
    expect(await post([gpuFault('bad'), gpuFault('bad', fields)])).toMatchObject({ status, ...answer });
    expect(await stored('bad')).toBe(0);
  });

  test('answers 413 to a body that is too large, without waiting for it', async () => {
    const { call, status } = stalledUpload(serve.url, 16 * MEBIBYTE + 1);
    expect(await status).toBe(413);
    call.destroy();
  });

  test('answers 400 to an idempotency key that comes again with other events', async () => {
    const headers = { 'idempotency-key': 'once' };
    expect(await post(gpuFault('keyed'), headers)).toMatchObject({ status: 202 });
    const error = expect.stringContaining('Idempotency-Key has been used with other content');
    expect(await post(gpuFault('keyed', { errorCode: ['48'] }), headers)).toMatchObject({ status: 400, error });
  });

  test("shows how far a sender's clock is off", async () => {
    await post(gpuFault('skewed', { generatedTimestamp: new Date(Date.now() + 7_200_000).toISOString() }));
    const sum = /^lazaret_event_skew_seconds_sum{direction="ahead"} (.*)/m.exec(await rig.metrics())?.[1];
    expect(Number(sum)).toBeGreaterThan(7000);
  });

  test('takes events while Temporal is down, and shows how long they have waited', async () => {
    expect(await post(gpuFault('waiting'))).toMatchObject({ status: 202, accepted: 1 });
    const age = async () => Number(/^lazaret_backlog_age_seconds (.*)/m.exec(await rig.metrics())?.[1]);
    await expect.poll(age).toBeGreaterThan(0.2);
  });
});

describe.concurrent('send', () => {
  test('takes JSON Lines as Windows saves them, and knows a resend', async () => {
    const lines = [gpuFault('sent'), gpuFault('sent')].map((event) => `${JSON.stringify(event)}\r\n\r\n`);
    const text = `\ufeff${lines.join('')}`;
    expect(await rig.cliWithInput(text, 'send', '-')).toMatchObject({ code: 0, stdout: 'Stored 2 events.\n' });
    expect(await rig.json('send', await saved('events.jsonl', text))).toEqual({ accepted: 2, repeats: 2 });
    expect(await stored('sent')).toBe(2);
  });

  test('names the field of a malformed event', async () => {
    const { code, stderr } = await rig.cliWithInput('{"agent": "a", "checkName": "c"}', 'send', '-');
    expect([code, stderr]).toEqual([1, 'lazaret: standard input was refused: events[0].nodeName is required\n']);
  });

  test('names an unreachable Lazaret and the setting', async () => {
    const { code, stderr } = await rig.cli('send', 'examples/fault.json', '--url', `http://${dead.address}`);
    expect([code, stderr]).toEqual([1, expect.stringMatching(`${dead.address}.*listen.http or --url`)]);
  });
});

describe.concurrent('config', () => {
  test('check passes a good file, and lists the problems of a bad one', async () => {
    expect(await rig.json('config', 'check')).toMatchObject({ valid: true, ruleSets: ['fatal', 'network', 'lab'] });
    const file = await saved('bad.yaml', 'braker: {}\ndrain: { timeout: soon }\n');
    const { code, stderr } = await rig.cli('config', 'check', file);
    expect(code).toBe(2);
    expect(stderr).toContain('bad.yaml: unknown key "braker"; did you mean breaker?');
    expect(stderr).toMatch(/bad\.yaml: drain\.timeout: "soon" is not a duration/);
  });

  test('schema prints a JSON Schema', async () => {
    expect((await rig.json('config', 'schema')).properties.dryRun).toMatchObject({ default: false });
  });

  test('explain says which rule sets match and what would happen, with --live also for rules on the Node', async () => {
    await rig.addNode('gpu-2');
    const { stdout } = await rig.cli('config', 'explain', 'examples/fault.json');
    expect(stdout).toMatch(/ match +fatal .*\n +no-match +network +.*'NIC' is false\n +unknown +lab/);

    expect(await rig.json('config', 'explain', 'examples/fault.json', '--live')).toMatchObject([
      {
        ruleSets: [{ result: 'match' }, { result: 'no-match' }, { result: 'no-match', why: `${IN_LAB} is false` }],
        outcome: ['The node would get a cordon.', 'It would be drained. Its ladder is: reboot, then reboot.'],
      },
    ]);
  });

  test('explain names the file and field of a malformed event', async () => {
    const { code, stderr } = await rig.cli('config', 'explain', await saved('event.json', '{"nodeName": "n1"}'));
    expect([code, stderr]).toEqual([2, expect.stringContaining('event.json: events[0].agent is required')]);
  });
});

describe('serve', () => {
  test.each([
    ['Temporal', 'temporal.address'],
    ['Kubernetes', 'kubernetes.kubeconfig'],
  ])('waits for an unreachable %s, and names it with %s', async (server, setting) => {
    await expect.poll(() => serve.logs()).toMatch(new RegExp(`${server}.* at \\S*${dead.address} \\(${setting}`));
    expect(serve.running).toBe(true);
  });

  test('does not start without MongoDB, and one that runs answers 503 until it is back', async () => {
    toMongo.cut();
    const env = { LAZARET_MONGODB_URI: `mongodb://${dead.address}` };
    const late = await rig.startServe({ role: 'ingest', env, wait: false });
    const error = expect.stringContaining('MongoDB');
    expect(await post(gpuFault('unstored'))).toMatchObject({ status: 503, retryAfter: '1', error });
    await expect.poll(() => serve.logs()).toContain('cannot use MongoDB');
    toMongo.mend();
    await expect.poll(() => post(gpuFault('stored'))).toMatchObject({ status: 202 });

    expect((await late.exited).code).toBe(1);
    expect(late.logs()).toContain(`cannot reach MongoDB at ${dead.address} (mongodb.uri`);
  });

  test('does not start with a bad expression, and names the file, the key and the cause', async () => {
    await rig.rewriteConfig({ quarantine: { ruleSets: [ruleSet('typo', 'event.isFatal &&')] } });
    const { code, stderr } = await rig.cli('serve');
    expect(code).toBe(2);
    expect(stderr).toContain(`${rig.configFile}: quarantine.ruleSets[0].match.all[0].expression: is not valid CEL`);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});
