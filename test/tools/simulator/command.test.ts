import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { saved, scratchFolder } from '../../config/support.js';
import { CLEAN_ENV, MAIN } from '../../support/lazaret.js';

function simulate(...args: string[]) {
  return spawnSync(process.execPath, [MAIN, 'simulate', 'examples/trace.json', ...args], {
    env: CLEAN_ENV,
    encoding: 'utf8',
  });
}

test('lazaret simulate plays a config against a trace, prints JSON and writes the report', () => {
  const report = join(scratchFolder(), 'report.html');
  const config = saved('remediation: { ladders: { RESTART_BM: [replace] } }');
  const { stdout, stderr } = simulate(
    '--config',
    config,
    '--nodes',
    '50',
    '--group',
    'rack=5',
    '--report',
    report,
    '-o',
    'json',
  );
  expect(stderr).toBe('');
  const { faults, repairs, repairsByAction, assumptions } = JSON.parse(stdout);
  expect({ faults, repairsByAction }).toEqual({ faults: 23, repairsByAction: { replace: repairs } });
  expect(assumptions).toMatchObject({ nodes: 50, groups: { rack: 5 } });
  expect(readFileSync(report, 'utf8')).toContain('23 faults on a fleet of 50 nodes');
});

test('it refuses a fleet that is smaller than the trace, and a report in place of its config', () => {
  expect(simulate('--nodes', '2')).toMatchObject({ status: 2, stderr: expect.stringContaining('the trace names') });
  const config = saved('budgets: []');
  expect(simulate('--config', config, '--report', config).status).toBe(2);
  expect(readFileSync(config, 'utf8')).toBe('budgets: []');
});
