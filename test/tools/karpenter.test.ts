import { describe, expect, it } from 'vitest';
import { nodeDetails, nodeTable } from '../../cli/node-table.js';
import { loadConfig } from '../../config/load.js';
import { expiryOf, nearestDeadline } from '../../core/karpenter.js';
import { withEpisode } from '../../core/ledger.js';
import { viewOf } from '../../core/view.js';
import type { Kube } from '../../platform/kube/api.js';
import { KubeError } from '../../platform/kube/errors.js';
import { examineKarpenter, judgeTolerations } from '../../tools/doctor/karpenter.js';
import { decide, gpuNode, NOW, policyOf, snapshotOf } from '../core/support.js';

const MINUTE = 60_000;
const policy = policyOf();
const claim = (expireAfter?: string, nodeName = 'n1') => ({
  ...gpuNode(),
  spec: { expireAfter },
  status: { nodeName },
});

describe("Karpenter's deadline", () => {
  const failing = (...types: string[]) =>
    gpuNode({
      conditions: types.map((type) => ({ type, status: 'False', lastTransitionTime: '2026-01-02T10:00:00Z' })),
    });

  it.each([
    [[], undefined, undefined],
    [['Other'], 60, { at: NOW + 60 * MINUTE, cause: 'expiry' }],
    [['Ready'], 60, { at: NOW + 30 * MINUTE, cause: 'repair', condition: 'Ready=False' }],
    [['Ready'], 20, { at: NOW + 20 * MINUTE, cause: 'expiry' }],
    [
      ['Ready', 'AcceleratedHardwareReady'],
      undefined,
      { at: NOW + 10 * MINUTE, cause: 'repair', condition: 'AcceleratedHardwareReady=False' },
    ],
  ])('with %j False and an expiry in %j minutes is the nearest', (types, minutes, deadline) => {
    const expiresAt = minutes && NOW + minutes * MINUTE;
    expect(nearestDeadline(failing(...types), policy.karpenter.repairTolerations, expiresAt)).toEqual(deadline);
  });

  it('counts an expiry from the creation of the NodeClaim', () => {
    const lifetimes = ['24h0m0s', 'Never', undefined];
    expect(lifetimes.map((lifetime) => expiryOf(claim(lifetime)))).toEqual([NOW, undefined, undefined]);
  });

  it('has a column and a line in status only where there is one', () => {
    const { ledger } = decide(snapshotOf());
    const view = viewOf(withEpisode(ledger, { karpenterDeadline: { at: NOW, cause: 'expiry' } }), NOW);
    const columns = [view, viewOf(ledger, NOW)].map((one) => JSON.stringify(nodeTable([one])).includes('KARPENTER IN'));
    expect(columns).toEqual([true, false]);
    expect(nodeDetails(view)).toContainEqual(['Karpenter:', expect.stringContaining('2026-01-02T10:00:00Z')]);
  });
});

describe('doctor, beside Karpenter,', () => {
  it('finds that the example leaves time for each repair', () => {
    const findings = judgeTolerations(loadConfig('examples/karpenter.yaml', {}));
    expect(findings.map(({ result }) => result)).toEqual(['ok', 'ok', 'ok', 'ok']);
  });

  it.each<[string, object, object, string[]]>([
    ['waits as long as Karpenter', { for: '30m', action: 'replace' }, {}, ['warn']],
    ['has a reboot that can outlast it', { for: '1m', action: 'RESTART_VM' }, {}, ['warn']],
    ['has a notice that can', { for: '20m', action: 'replace' }, { drain: { notice: { period: '10m' } } }, ['warn']],
    ['replaces in time', { for: '20m', action: 'replace' }, {}, ['ok']],
    ['has no node repair to race', { for: '30m' }, { karpenter: { repairTolerations: [] } }, []],
  ])('judges an entry that %s', (_name, entry, settings, results) => {
    const conditions = [{ type: 'Ready', status: 'False', ...entry }];
    expect(judgeTolerations(policyOf({ conditions, ...settings })).map(({ result }) => result)).toEqual(results);
  });

  it.each([
    [
      'shows the nearest expiry',
      () => Promise.resolve([claim('48h'), claim('24h', 'n2')]),
      'n2, at 2026-01-02T10:00:00Z',
    ],
    ['needs no right to list NodeClaims', () => Promise.reject(new KubeError('forbidden', 403)), 'not known'],
  ])('%s', async (_name, list, text) => {
    const kube = { get: () => Promise.resolve({ items: [gpuNode()] }), list } as unknown as Kube;
    expect(await examineKarpenter(kube, policy)).toMatchObject([
      { result: 'ok', detail: expect.stringContaining(text) },
    ]);
  });
});
