import type { Random } from '../simulation/random.js';
import { FAULT_TAINT, RACK_LABEL, type Terms } from './judge/evidence.js';
import { CHECKS, WARNINGS_TO_MATCH } from './senders.js';
import { inParallel, type Stage } from './stage.js';

export const RACKS = 4;
export const BYSTANDERS = 3;
const ADMIN_KEY = 'chaos.example.com/admin';

/** Limits low enough for the traffic to press on each of them. */
export function termsFor(nodes: number): Terms {
  return {
    maxQuarantined: Math.max(6, Math.ceil(nodes / 10)),
    maxDisrupting: 5,
    maxDisruptingPerRack: 2,
    maxRacksDisrupting: RACKS - 1,
    breakerNodes: Math.max(8, Math.ceil(nodes / 5)),
    recoveryTimeoutMs: 60_000,
    incidentWindowMs: 20_000,
    // Lazaret's deadline for a call, and the longest that the proxy holds one back.
    lateWriteMs: 15_000,
  };
}

export function configFor(terms: Terms) {
  const rule = { kind: 'HealthEvent', expression: 'event.isFatal' };
  const spec = { nodeName: '{{ node }}' };
  // The comma keeps the list text, as an annotation must be.
  const metadata = { annotations: { faults: '{{ errorCodes }},', message: '{{ message }}' } };
  const reboot = {
    provider: 'resource',
    effect: 'reboot',
    template: { apiVersion: 'janitor.dgxc.nvidia.com/v1alpha1', kind: 'RebootNode', metadata, spec },
    success: [{ condition: 'NodeReady' }],
    failure: [{ condition: 'NodeReady', status: 'False' }],
  };
  return {
    api: { enabled: true },
    sweep: { interval: '10s' },
    quarantine: {
      ruleSets: [
        { name: 'fatal', match: { all: [rule] }, cordon: { shouldCordon: true }, taint: { key: FAULT_TAINT } },
      ],
    },
    patterns: [
      {
        name: 'WarningsPileUp',
        checks: CHECKS.warning,
        per: 'code',
        count: WARNINGS_TO_MATCH,
        within: '24h',
        recommendedAction: 'RESTART_VM',
      },
    ],
    incidents: [
      {
        name: 'link',
        topologyKey: RACK_LABEL,
        when: `event.checkName == '${CHECKS.bystander}'`,
        cause: `event.checkName == '${CHECKS.cause}'`,
        nodes: BYSTANDERS,
        within: `${terms.incidentWindowMs}ms`,
      },
    ],
    breaker: { percentage: 100, maxNodes: terms.breakerNodes, duration: '24h' },
    budgets: [
      { name: 'fleet', maxQuarantined: terms.maxQuarantined, maxDisrupting: terms.maxDisrupting },
      {
        name: 'rack',
        topologyKey: RACK_LABEL,
        maxDisrupting: terms.maxDisruptingPerRack,
        maxGroupsDisrupting: terms.maxRacksDisrupting,
      },
    ],
    // The ladder is never used up, so that only the judge stands between a duplicate and a pass.
    remediation: {
      actions: { reboot },
      ladders: { RESTART_VM: Array(16).fill('reboot') },
      attemptWindow: '1s',
      backoff: '1s',
    },
    recovery: { grace: '1s', timeout: `${terms.recoveryTimeoutMs}ms` },
  };
}

/** On a fifth of the nodes the first reboot fails, and a tenth have been cordoned and tainted by an administrator. */
export async function addFleet({ rig }: Stage, names: string[], random: Random) {
  const nodes = names.map((name, index) => ({
    name,
    labels: { [RACK_LABEL]: `r${index % RACKS}` },
    knobs: {
      'after-repair': 'silent',
      'reboot-ms': 1000 + random.below(3000),
      repair: random.chance(0.2) ? 'fail,succeed' : 'succeed',
    },
    ...(random.chance(0.1) && { unschedulable: true, taints: [{ key: ADMIN_KEY, effect: 'NoSchedule' }] }),
  }));
  await inParallel(nodes, ({ name, ...options }) => rig.addNode(name, options));
}
