import { parseConfig } from '../../config/load.js';
import type { Random } from './random.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

export const ZONE = 'topology.kubernetes.io/zone';
export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
export const OPT_OUT = 'lazaret.dev/managed';
export const REPAIR_TIMEOUT = 5 * MINUTE;
export const BREAKER_WINDOW = 5 * MINUTE;
export const LONG_WINDOW = 30 * MINUTE;

export const NODES = ['a1', 'a2', 'a3', 'b1', 'b2', 'b3'];

const PATTERN = { name: 'Notes', checks: 'Note', count: 2, within: '5m', quiet: '3m', recommendedAction: 'RESTART_VM' };
const INCIDENT = {
  ...{ name: 'zone', topologyKey: ZONE, nodes: 2, within: '30s' },
  ...{ when: "event.checkName == 'Xid'", cause: "event.checkName == 'Ecc'" },
};
const BY_THE_PAST = {
  verifyOn: ['repair', 'self-clear', 'unhold'],
  probation: { within: '10m', settle: '20s' },
  repeatOffender: { episodes: 3, within: '1h' },
};

export type Setup = ReturnType<typeof drawSetup>;

/** The numbers that the checks hold Lazaret to, and the config that says the same in its own words. */
export function drawSetup(random: Random, remembers: boolean) {
  const perWindow = random.pick([2, 3, 6]);
  const limits = {
    perWindow,
    perLongWindow: Math.min(perWindow + 1, 4),
    quarantinedPerZone: random.pick([1, 2, 3, 3]),
    disruptingPerZone: random.pick([1, 1, 2]),
    disrupting: random.pick([1, 2, 6]),
    zonesDisrupting: perWindow === 6 ? 1 : 2,
  };
  const controlPlane = random.chance(0.3) ? ['a1', 'b1'] : [];
  const sometimes = <T>(value: T) => (random.chance(0.35) ? value : undefined);
  const task = {
    template: { apiVersion: 'example.com/v1', kind: 'Task' },
    success: [{ phase: 'Done' }],
    timeout: '5m',
  };
  const timed = { timeout: `${REPAIR_TIMEOUT}ms` };
  const cordon = { shouldCordon: true };
  const on = (expression: string) => ({ all: [{ kind: 'HealthEvent', expression }] });

  const ladders = {
    RESTART_VM: random.pick([
      ['reboot', 'reboot'],
      ['reboot', 'replace'],
      ['reboot', 'reboot', 'replace'],
    ]),
    COMPONENT_RESET: random.pick([
      ['gpu-reset', 'reboot'],
      ['gpu-reset', 'reboot', 'replace'],
    ]),
    REPLACE_VM: ['replace'],
  };
  const policy = parseConfig({
    quarantine: {
      ruleSets: [
        { name: 'fatal', match: on('event.isFatal'), cordon, taint: sometimes({ key: 'sick', value: 'yes' }) },
        { name: 'once', match: on("event.checkName == 'Syslog'"), cordon, clearedBy: 'repair' },
        { name: 'lasting', match: on("event.checkName == 'Flaky'"), cordon, for: '2m' },
        {
          name: 'hot',
          match: on("event.checkName == 'Hot'"),
          taint: { key: 'hot', value: 'yes' },
          label: { key: 'hot', value: 'yes' },
        },
      ],
    },
    conditions: sometimes([{ type: 'Ready', status: 'Unknown', for: '2m', action: 'RESTART_VM' }]),
    breaker: {
      percentage: 100,
      maxNodes: limits.perWindow,
      duration: `${BREAKER_WINDOW}ms`,
      longWindow: { percentage: 1, minNodes: limits.perLongWindow, duration: `${LONG_WINDOW}ms` },
    },
    budgets: [
      { name: 'fleet', maxDisrupting: limits.disrupting, maxUnhealthy: sometimes(4) },
      {
        name: 'zone',
        topologyKey: ZONE,
        maxQuarantined: limits.quarantinedPerZone,
        maxDisrupting: limits.disruptingPerZone,
        maxGroupsDisrupting: limits.zonesDisrupting,
      },
    ],
    drain: {
      timeout: '6m',
      policies: sometimes([{ ownerKinds: ['Job'], mode: 'DeleteAfterTimeout', timeout: '2m' }]),
      notice: sometimes({ period: '30s' }),
      external: sometimes({ ...task, nodeSelector: `${ZONE}=b` }),
    },
    remediation: {
      actions: { reboot: timed, 'gpu-reset': timed, replace: timed },
      ladders,
      backoff: random.pick(['0s', '1m']),
      replacementCooldown: '2m',
      collectLogs: sometimes(task),
    },
    recovery: {
      grace: '30s',
      timeout: '3m',
      settle: sometimes('1m'),
      verify: sometimes(task),
      ...(remembers && BY_THE_PAST),
    },
    ...(remembers && { patterns: [PATTERN], incidents: [INCIDENT] }),
  });
  const labelsOf = (node: string) => ({
    'nvidia.com/gpu.present': 'true',
    [ZONE]: node[0]!,
    ...(controlPlane.includes(node) && { [CONTROL_PLANE]: '' }),
  });
  /** The most times that the ladders above can ask one machine for each action. */
  const rungs: Record<string, number> = { 'gpu-reset': 1, reboot: 2, replace: 1 };
  return { policy, limits, rungs, labelsOf };
}
