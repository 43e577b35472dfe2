import { expect, test } from 'vitest';
import { tasksInUse } from '../../../config/tasks-in-use.js';
import { explainEvent } from '../../../core/explain.js';
import { timeToRepair } from '../../../core/karpenter.js';
import type { StringMap } from '../../../core/kubernetes.js';
import { fault, gpuNode, policyOf } from '../support.js';
import { MINUTE, Story } from './story.js';

const ruleSet = { name: 'any', match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] } };
const policy = policyOf({
  quarantine: { ruleSets: [{ ...ruleSet, cordon: { shouldCordon: true }, label: { key: 'pool', value: 'spot' } }] },
  conditions: [{ type: 'KernelDeadlock', status: 'True', for: '0s', action: 'hung' }],
  remediation: {
    pools: [
      { selector: 'pool=spot', ladders: { restart_vm: ['replace'], hung: ['reboot', 'reboot', 'replace'] } },
      { selector: 'pool', ladders: { RESTART_VM: [], RESTART_BM: ['reboot', 'replace'] } },
    ],
  },
});

function faulty(labels: StringMap, recommendedAction: 'RESTART_VM' | 'RESTART_BM') {
  const story = new Story(policy);
  story.node = gpuNode({ labels });
  return story.fault({ recommendedAction });
}

test.for([
  [{ pool: 'spot' }, 'RESTART_VM', 'replace'],
  // The second pool selects it too, and is not asked.
  [{ pool: 'spot' }, 'RESTART_BM', 'reboot'],
  // The rule set gives it the first pool's label.
  [{}, 'RESTART_VM', 'reboot'],
] as const)('a node with %j and a fault that asks for %s gets a %s', ([labels, asked, action]) => {
  expect(faulty(labels, asked).next()).toMatchObject({ kind: 'order', plan: { action } });
});

test('an empty ladder keeps the repairs of the fleet from a pool', () => {
  expect(faulty({ pool: 'metal' }, 'RESTART_VM').says()).toMatch(/^needs-attention/);
});

test("a pool's ladder climbs to its replacement only on proof", () => {
  const story = faulty({ pool: 'metal' }, 'RESTART_BM').carryOut();
  expect(story.wait(60 * MINUTE).says()).toMatch(/^needs-attention/);
  story.fault({ recommendedAction: 'RESTART_BM' }).wait(policy.recovery.grace);
  expect(story.next()).toMatchObject({ plan: { action: 'replace' } });
});

test('explanations and the doctor know of the pools', () => {
  const ladderOn = (node?: ReturnType<typeof gpuNode>) => explainEvent(fault(), node, policy).outcome.at(-1);
  expect(ladderOn(gpuNode({ labels: { pool: 'spot' } }))).toContain('in the pool "pool=spot" is: replace.');
  expect(ladderOn()).toContain('outside the pools (--live checks them) is: reboot, then reboot.');
  expect(tasksInUse(policy as never).map(([owner]) => owner)).toEqual(['action reboot', 'action replace']);
  expect(timeToRepair(policy.conditions[0], policy)).toBe(2 * 32 * MINUTE);
});
