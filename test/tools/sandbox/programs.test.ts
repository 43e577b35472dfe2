import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { findPrograms } from '../../../tools/sandbox/servers/programs.js';

const INSTALL_ALL = `
  PATH=/usr/bin:/bin
  mkdir -p "$4/bin" && cd "$4/bin"
  for name in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl mongod temporal; do
    touch $name && chmod +x $name
  done`;

let home: string;
const find = () => findPrograms(undefined, { PATH: join(home, 'bin'), XDG_CACHE_HOME: home });
const cacheEntries = () => readdir(join(home, 'lazaret'));
const putOnPath = (name: string, script = '') =>
  writeFile(join(home, 'bin', name), `#!/bin/sh\n${script}`, { mode: 0o755 });

beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), 'lazaret-programs-'));
  await mkdir(join(home, 'bin'));
  return () => rm(home, { recursive: true });
});

test('with no installer, the error says what is missing and what to install', async () => {
  await putOnPath('etcd');
  await expect(find()).rejects.toThrow(/needs kube-apiserver, .*install micromamba, mamba or conda/);
});

test('PATH comes first, and the rest is installed once', async () => {
  await putOnPath('etcd');
  await putOnPath('conda', INSTALL_ALL);
  const programs = await find();
  expect(programs.etcd).toBe(join(home, 'bin/etcd'));
  expect(programs.mongod).toContain(join(home, 'lazaret'));

  await putOnPath('conda', 'exit 1');
  expect(await find()).toEqual(programs);
});

test('an install that is cut short leaves nothing to use', async () => {
  await putOnPath('micromamba', `${INSTALL_ALL}\necho linking\nkill -s KILL $$`);
  await expect(find()).rejects.toThrow(/micromamba was killed by SIGKILL:\nlinking/);
  expect(await cacheEntries()).toEqual([]);
});

test('concurrent installs end with one usable cache', async () => {
  await putOnPath('micromamba', INSTALL_ALL);
  const [first, second] = await Promise.all([find(), find()]);
  expect(first).toEqual(second);
  expect(Object.values(first).every((program) => existsSync(program))).toBe(true);
});
