import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { watchConfig } from '../../config/watch.js';
import { saved, scratchFolder } from './support.js';

const withMaxNodes = (count: number) => `breaker: { maxNodes: ${count} }`;
const look = (times: number) => vi.advanceTimersByTime(times * 1000);

function watch(file: string) {
  const seen: (number | string)[] = [];
  const watcher = watchConfig(
    file,
    {},
    (config) => seen.push(config.breaker.maxNodes),
    (error) => seen.push(error.message),
  );
  return { seen, ...watcher };
}

describe('watchConfig', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it("follows an editor's renames", () => {
    const file = saved(withMaxNodes(1));
    const { seen } = watch(file);
    for (const count of [2, 3]) {
      writeFileSync(`${file}~`, withMaxNodes(count));
      renameSync(`${file}~`, file);
      look(5);
    }
    expect(seen).toEqual([2, 3]);
  });

  it("follows a ConfigMap's symlink swap", () => {
    const folder = scratchFolder();
    const publish = (count: number) => {
      mkdirSync(join(folder, `..${count}`));
      writeFileSync(join(folder, `..${count}`, 'a.yaml'), withMaxNodes(count));
      symlinkSync(`..${count}`, join(folder, '..next'));
      renameSync(join(folder, '..next'), join(folder, '..data'));
    };
    publish(1);
    symlinkSync('..data/a.yaml', join(folder, 'a.yaml'));
    const { seen } = watch(join(folder, 'a.yaml'));
    publish(2);
    look(2);
    expect(seen).toEqual([2]);
  });

  it('waits while the file is being written', () => {
    const file = saved(withMaxNodes(1));
    const { seen, reload } = watch(file);
    for (const content of ['', 'dryRun: true\n', `dryRun: true\n${withMaxNodes(2)}`]) {
      writeFileSync(file, content);
      reload();
      look(1);
    }
    look(1);
    expect(seen).toEqual([2]);
  });

  it('refuses an empty, bad or missing file once each, and goes on', () => {
    const file = saved(withMaxNodes(1));
    const { seen } = watch(file);
    for (const content of ['# a comment\n', 'dryRn: true', undefined, withMaxNodes(2), '{}']) {
      if (content) writeFileSync(file, content);
      else rmSync(file);
      look(5);
    }
    const refusals = ['is empty', 'unknown key', 'no such file'].map((text) => expect.stringContaining(text));
    expect(seen).toEqual([...refusals, 2, 0]);
  });

  it('loads an unchanged file only on request, and nothing once stopped', () => {
    const file = saved(withMaxNodes(1));
    const { seen, reload, stop } = watch(file);
    look(5);
    reload();
    look(5);
    stop();
    writeFileSync(file, withMaxNodes(2));
    look(5);
    expect(seen).toEqual([1]);
  });
});

it('serve reads a config from a pipe once, and keeps it', () => {
  const file = saved('dryRun: true\nlog: { level: silent }');
  const script = `
    const { LiveConfig } = await import('./worker/live-config.ts');
    globalThis.setInterval = () => ({ unref: () => console.log('polls') });
    console.log(new LiveConfig('/dev/stdin').current.dryRun);`;
  const pipeline = 'cat "$1" | "$2" --import tsx --input-type module --eval "$3"';
  expect(execFileSync('sh', ['-c', pipeline, 'sh', file, process.execPath, script], { encoding: 'utf8' })).toBe(
    'true\n',
  );
});
