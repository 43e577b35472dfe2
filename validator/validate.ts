import { CHECK_NAMES, type CheckName } from '../core/validation.js';
import type { Request, Run } from './check.js';
import { CHECKS } from './checks/index.js';
import { Cluster } from './cluster.js';
import { gather, notApplicable } from './finding.js';
import { rowOf, verdictOf, type Report, type Row } from './report.js';

/** Runs the checks side by side. It throws only when the signal aborts, and then after every probe has cleaned up. */
export async function validate(request: Request, names = checksFor(request)): Promise<Report> {
  const startedAt = Date.now();
  const run = { ...request, cluster: new Cluster(request.kube, request.signal) };
  const checks = await Promise.all(names.map((name) => runCheck(name, run)));
  request.signal.throwIfAborted();
  return {
    role: request.settings.role,
    node: request.node,
    ranAt: new Date(startedAt).toISOString(),
    durationSeconds: (Date.now() - startedAt) / 1000,
    verdict: verdictOf(checks),
    checks,
  };
}

export function checksFor({
  settings,
  node,
  forEvents,
}: Pick<Request, 'settings' | 'node' | 'forEvents'>): CheckName[] {
  return CHECK_NAMES.filter((name) => {
    const { role = settings.role, perNode } = CHECKS[name];
    return node === undefined ? role === settings.role || (forEvents && perNode) : perNode;
  });
}

async function runCheck(name: CheckName, run: Run): Promise<Row> {
  const check = CHECKS[name];
  const forCluster = typeof check.critical === 'boolean' ? check.critical : check.critical(run.settings);
  const critical = forCluster || run.node !== undefined;
  const findings = run.settings.skip.includes(name)
    ? [notApplicable('skipped', 'to run it, remove it from validation.skip')]
    : await gather([check.inspect(run)]);
  return rowOf(name, critical, findings);
}
