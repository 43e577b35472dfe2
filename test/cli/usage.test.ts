import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { render } from '../../cli/output.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import { allCommands } from '../support/commands.js';

const commands = await allCommands();

function lazaret(...args: string[]) {
  return spawnSync(process.execPath, [join(packageRoot(), 'dist/cli/main.js'), ...args], { encoding: 'utf8' });
}

describe('the command line', () => {
  test('every command has an example, and every one that acts can print JSON', () => {
    for (const command of commands) {
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help, command.name()).toMatch(/Example:\n {2}lazaret /);
      if (command.commands.length === 0) expect(help, command.name()).toContain('-o, --output');
    }
  });

  test('--version is the version of the package', () => {
    const { version } = JSON.parse(readFileSync(join(packageRoot(), 'package.json'), 'utf8'));
    expect(lazaret('--version')).toMatchObject({ status: 0, stdout: `${version}\n` });
  });

  test.for([
    [['retry'], 'name one node, or give --all'],
    [['retry', 'n1', '--all'], 'name one node, or give --all'],
    [['status', 'n1', '--stuck'], 'leave out the name'],
    [['history', 'not a node'], 'not a valid node name'],
    [['doctor', '--account', 'worker'], 'namespace/name'],
  ] as const)('%s is wrong usage', ([args, cause]) => {
    expect(lazaret(...args)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(cause) });
  });

  test('a table stays aligned, whatever is in its cells', () => {
    expect(render([['a\n\x1b[2Jb', 'c'], ['d', { text: 'e', colour: 'red' }], 'a line'])).toBe(
      'a [2Jb  c\nd       e\na line',
    );
  });
});
