import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CLEAN_ENV, MAIN } from '../support/lazaret.js';
import { until } from '../support/until.js';

/** A user whose sandbox keeps its pointer and its data in a folder of the test's. */
async function newUser() {
  const home = await mkdtemp(join(tmpdir(), 'lazaret-user-'));
  const env = { ...CLEAN_ENV, TMPDIR: home, LAZARET_SANDBOX: join(home, 'pointer.json') };
  const children: ChildProcess[] = [];

  function start(program: string, ...args: string[]) {
    const child = spawn(program, args, { env });
    const output = { stdout: '', stderr: '' };
    child.stdout.on('data', (chunk) => (output.stdout += chunk));
    child.stderr.on('data', (chunk) => (output.stderr += chunk));
    children.push(child);
    return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }

  return {
    start,
    lazaret(args: string[], input = '') {
      const { child, done } = start(process.execPath, MAIN, ...args);
      child.stdin.end(input);
      return done;
    },
    /** Every server has the sandbox's folder among its arguments. */
    async processes() {
      const { stdout } = await promisify(execFile)('ps', ['-A', '-ww', '-o', 'args=']);
      return stdout.split('\n').filter((line) => line.includes(home));
    },
    files: async () => (await readdir(home)).filter((name) => /^(pointer|lazaret-)/.test(name)),
    async leave() {
      for (const child of children) child.kill('SIGKILL');
      await rm(home, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}

type User = Awaited<ReturnType<typeof newUser>>;

describe('lazaret sandbox', () => {
  let user: User;
  let parent: ReturnType<User['start']>;
  beforeAll(async () => {
    user = await newUser();
    parent = user.start('/bin/sh', '-c', '"$0" "$1" sandbox & wait', process.execPath, MAIN);
    const guide = new Promise((resolve) =>
      parent.child.stdout.on('data', () => parent.output.stdout.includes('a month of faults') && resolve(undefined)),
    );
    expect(await Promise.race([guide, parent.done])).toBeUndefined();
  }, 300_000);
  afterAll(() => user.leave());

  test('tells the way of a node from its fault to its release', () => {
    const steps = ['gpu-1 is cordoned', 'is evicted', 'finishes its work', 'goes down', 'new boot ID', 'released'];
    expect(parent.output.stdout).toMatch(new RegExp(steps.join('.*'), 's'));
    expect(parent.output.stdout).toMatch(/kernel +NVRM: Xid .*fault: SysLogsXIDError 79 .*lazaret-agent.*clear: /s);
    expect(parent.output.stdout).toMatch(/draining: .*remediating: /s);
  });

  test('prints a kubectl line and an address that work', async () => {
    const [, kubectl = ''] = /Kubernetes +(.*)/.exec(parent.output.stdout) ?? [];
    const [, temporalUi = ''] = /Temporal UI +(.*)/.exec(parent.output.stdout) ?? [];
    expect((await user.start('/bin/sh', '-c', kubectl).done).stdout).toMatch(/gpu-8 +Ready/);
    expect((await fetch(temporalUi)).status).toBe(200);
  });

  test.concurrent('is found by other commands, and by a second sandbox', async () => {
    const status = await user.lazaret(['status', 'gpu-1', '-o', 'json']);
    expect(JSON.parse(status.stdout)).toMatchObject({ phase: 'healthy', outcome: 'released' });
    expect(await user.lazaret(['sandbox'])).toMatchObject({ code: 1, stderr: expect.stringContaining('already runs') });
  });

  test.concurrent('replays a trace with nothing left over', async () => {
    const { code, stdout } = await user.lazaret(['replay', 'examples/trace.json', '--speed', '100', '-o', 'json']);
    const report = JSON.parse(stdout);
    expect(report).toMatchObject({ faults: 23, leftOver: [], breakerTripped: false });
    expect(report.cordons).toBeGreaterThanOrEqual(report.nodes);
    expect(report.episodes).toBeGreaterThanOrEqual(report.cordons);
    expect(report.repairs).toBeGreaterThan(0);
    expect(report.timeToCordonMs.median).toBeGreaterThan(0);
    expect(code).toBe(0);
  });

  test('a replay fails if a node is left marked', async () => {
    const fault = {
      node_id: 'n1',
      event_time: 0,
      event_type: 'fault_start',
      fault_type: { Class: 'GPU', Desc: 'Lost' },
    };
    const { code, stdout } = await user.lazaret(['replay', '-'], JSON.stringify(fault));
    expect(stdout).toContain('n1: marked, workflow open, awaiting-healthy');
    expect(code).toBe(1);
  });

  test('leaves no process and no file when its parent is killed', async () => {
    expect((await user.processes()).length).toBeGreaterThanOrEqual(7);
    parent.child.kill('SIGKILL');
    await parent.done;
    await expect.poll(user.processes).toEqual([]);
    expect(await user.files()).toEqual([]);
    expect(await user.lazaret(['replay', 'examples/trace.json'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no sandbox is running'),
    });
  });
});

test('Ctrl-C during start-up leaves no process and no file, not even those of a killed sandbox', async (context) => {
  const user = await newUser();
  context.onTestFinished(user.leave);
  for (const signal of ['SIGKILL', 'SIGINT'] as const) {
    const { child, done } = user.start(process.execPath, MAIN, 'sandbox', '--once');
    await until('a server to start', async () => (await user.processes()).length > 0);
    child.kill(signal);
    expect((await done).code).toBe(signal === 'SIGINT' ? 1 : null);
    await expect.poll(user.processes).toEqual([]);
  }
  expect(await user.files()).toEqual([]);
});
