import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { render } from '../../cli/output.js';
import { validationTable } from '../../cli/validation-table.js';
import { loadConfig, parseConfig } from '../../config/load.js';
import { registry } from '../../platform/telemetry/metrics.js';
import { eventsFor } from '../../validator/events.js';
import { fail, notApplicable, pass, unknown, warn, type Finding } from '../../validator/finding.js';
import { judgeSightings } from '../../validator/probe/findings.js';
import { rowOf, verdictOf, type Report, type Row } from '../../validator/report.js';
import { summarize } from '../../validator/summary.js';
import { validate } from '../../validator/validate.js';
import { validationProjection } from '../../worker/projections/validation.js';
import { cannedKube, object, ready, permitRequestFor, type Answers } from './support.js';

const FINDINGS = {
  pass: pass('fine'),
  warn: warn('odd', 'look'),
  fail: fail('broken', 'mend'),
  unknown: unknown('unseen', 'allow'),
  none: notApplicable('nothing', 'add'),
};

function row(name: Row['name'], critical: boolean, ...findings: Finding[]): Row {
  return rowOf(name, critical, findings);
}

function reportOf(...checks: Row[]): Report {
  return {
    role: 'compute-plane',
    ranAt: '2026-01-01T00:00:10.000Z',
    durationSeconds: 2,
    verdict: verdictOf(checks),
    checks,
  };
}

describe('the verdict', () => {
  test.each([
    ['pass', true, 'ready'],
    ['none', true, 'ready'],
    ['warn', true, 'ready-with-warnings'],
    ['fail', false, 'ready-with-warnings'],
    ['unknown', false, 'ready-with-warnings'],
    ['fail', true, 'not-ready'],
    ['unknown', true, 'not-ready'],
  ] as const)('%s, critical: %s, is %s', (kind, critical, verdict) => {
    expect(verdictOf([row('webhooks', critical, FINDINGS[kind])])).toBe(verdict);
  });

  test('an optional endpoint that is down beside a critical one that is up only warns', () => {
    const mixed = row('endpoint_reachability', true, FINDINGS.pass, { ...FINDINGS.fail, critical: false });
    expect(verdictOf([mixed])).toBe('ready-with-warnings');
  });

  test('every problem is printed with its remedy, and never under an all-clear', () => {
    const findings = fc.array(fc.constantFrom(...Object.values(FINDINGS)), { minLength: 1, maxLength: 3 });
    const rows = fc.tuple(fc.boolean(), findings).map(([critical, found]) => row('webhooks', critical, ...found));
    fc.assert(
      fc.property(fc.array(rows, { maxLength: 3 }), (checks) => {
        const text = render(validationTable(reportOf(...checks)));
        const notes = checks.flatMap((check) => check.findings).filter(({ remedy }) => remedy);
        for (const { remedy } of notes) expect(text).toContain(`-> ${remedy}`);
        expect(text.endsWith('is ready.')).toBe(notes.every(({ result }) => result === 'not-applicable'));
      }),
      { seed: 8 },
    );
  });

  test('the last line counts each check once, and trouble that is not critical as a warning', () => {
    const lastLine = (...checks: Row[]) =>
      render(validationTable(reportOf(...checks)))
        .split('\n')
        .at(-1);
    const harmless = [
      row('webhooks', true, FINDINGS.pass),
      row('smb_csi', false, FINDINGS.fail),
      row('gpu_operator', false, FINDINGS.unknown),
      row('gpu_resources', true, FINDINGS.warn, FINDINGS.warn),
      row('netpol_enforcement', false, FINDINGS.none),
    ];
    expect(lastLine(...harmless)).toContain(
      'with warnings: 0 failed, 0 unknown, 3 warnings, 1 passed and 1 not applicable, of 5 checks',
    );
    const mixed = row('endpoint_reachability', true, FINDINGS.unknown, { ...FINDINGS.fail, critical: false });
    expect(lastLine(mixed, row('control_plane', true, FINDINGS.fail))).toContain(
      'NOT READY: 1 failed, 1 unknown, 0 warnings',
    );
  });

  test('remedies name the release of the Gateway API, and the setting for the image', async () => {
    const { checks } = await validate(permitRequestFor({}), ['gateway_api_crds']);
    expect(checks[0].findings[0].remedy).toContain('Gateway API v1.6 or later');
    const untested = new Map([['a', 'the listener cannot start: ImagePullBackOff']]);
    const [finding] = judgeSightings({ links: [], noAddress: [], untested }, [], {});
    expect(finding.remedy).toContain('validation.probe.image');
  });

  test('a sweep that cannot list warns, and makes no pass of a probe that did not apply', async () => {
    const request = permitRequestFor({ daemonsets: 403, nodes: [object('only', { status: ready() })] });
    const { verdict, checks } = await validate(request, ['node_to_node']);
    expect([verdict, checks[0].result]).toEqual(['ready-with-warnings', 'not-applicable']);
    expect(render(validationTable(reportOf(...checks)))).toMatch(
      /node_to_node +warning[^]*daemonsets of killed probes cannot be swept: .*403/,
    );
  });

  test('with the API server down, nothing passes and nothing fails', async () => {
    const request = permitRequestFor({ '*': 0 }, { role: 'control-plane' });
    const { verdict, checks } = await validate({ ...request, forEvents: true });
    expect([verdict, new Set(checks.map(({ result }) => result))]).toEqual([
      'not-ready',
      new Set(['unknown', 'not-applicable']),
    ]);
  });
});

describe('the gauges', () => {
  const policy = { pair: 'p', direction: 'a_to_b', side: 'egress' } as const;
  const report = reportOf(
    row('webhooks', true, FINDINGS.pass),
    row('smb_csi', false, FINDINGS.unknown),
    row('gpu_operator', false, FINDINGS.none),
    row('endpoint_reachability', false, { ...FINDINGS.fail, endpoint: 'a "b"' }),
    row('configurable_netpol', false, { ...FINDINGS.pass, policy }),
  );
  const lines = async () => (await registry.metrics()).match(/(?<=^lazaret_validation_).*/gm);
  const computeChecks = [
    'control_plane',
    'worker_nodes_all_ready',
    'webhooks',
    'network_policies_supported',
    'endpoint_reachability',
    'configurable_netpol',
    'netpol_enforcement',
    'gpu_resources',
    'gpu_allocatable',
    'gpu_operator',
  ];
  const atRest = [
    'ready 0',
    ...computeChecks.map((check) => `check_status{check="${check}"} 0`),
    'last_run_timestamp_seconds 0',
    'last_run_duration_seconds 0',
  ];

  test('follow the summary, outlive it, and are cleared by a later reset', async () => {
    const answers: Answers = {};
    const config = parseConfig({ validation: { skip: ['smb_csi'] } });
    const refresh = validationProjection({ kube: cannedKube(answers), namespace: 'lazaret', policy: () => config });
    const after = async (name: string, configMap: object | undefined) => {
      answers[`cluster-validator-${name}`] = configMap;
      await refresh();
      return lines();
    };
    const shown = [
      'ready 1',
      'check_status{check="webhooks"} 1',
      'check_status{check="endpoint_reachability"} 0',
      'check_status{check="configurable_netpol"} 1',
      'endpoint_reachable{endpoint="a \\"b\\"",critical="false"} 0',
      'netpol_pair_passed{pair="p",direction="a_to_b",policy_side="egress"} 1',
      'last_run_timestamp_seconds 1767225610',
      'last_run_duration_seconds 2',
    ];
    await expect(after('summary', { data: {} })).rejects.toThrow('holds no summary.json');
    expect(await lines()).toEqual(atRest);
    expect(await after('summary', undefined)).toEqual(atRest);
    expect(await after('summary', { data: { 'summary.json': JSON.stringify(summarize(report)) } })).toEqual(shown);
    await expect(after('summary', { data: { 'summary.json': '{' } })).rejects.toThrow('holds no summary.json');
    expect(await after('summary', undefined)).toEqual(shown);
    expect(await after('metrics-reset', { metadata: { creationTimestamp: '2026-01-01T00:00:00Z' } })).toEqual(shown);
    expect(await after('metrics-reset', { metadata: { creationTimestamp: '2026-01-01T00:01:00Z' } })).toEqual(atRest);
  });
});

describe('events', () => {
  const node = (name: string, allocatable: string, spec = {}) =>
    object(name, {
      spec,
      status: { ...ready(), capacity: { 'nvidia.com/gpu': '8' }, allocatable: { 'nvidia.com/gpu': allocatable } },
    });

  test.each([
    [undefined, { recommendedAction: 'CONTACT_SUPPORT' }],
    ['restart_bm', { recommendedAction: 'RESTART_BM' }],
    ['reseat', { recommendedAction: 'CUSTOM', customRecommendedAction: 'reseat' }],
  ])('only a node that fails twice and is in service gets a fault, asking for %s', async (action, asking) => {
    const answers = {
      nodes: [node('well', '8'), node('bad', '7'), node('blip', '7'), node('late', '8'), node('taken', '7')],
    };
    const request = permitRequestFor(answers, { events: { action, confirmAfter: '0s' } });
    const report = await validate(request, ['gpu_allocatable']);
    answers.nodes = [
      node('well', '8'),
      node('bad', '7'),
      node('blip', '8'),
      node('late', '7'),
      node('taken', '7', { unschedulable: true }),
    ];
    expect(await eventsFor(report, request)).toMatchObject([
      { nodeName: 'well', isHealthy: true, checkName: 'GpuAllocatable' },
      { nodeName: 'late', isHealthy: true },
      { nodeName: 'bad', isHealthy: false, isFatal: true, ...asking },
    ]);
  });
});

describe('the settings', () => {
  test('the NVCF example is for a control plane', () => {
    const { validation } = loadConfig('examples/nvcf-control-plane.yaml', {});
    expect([validation.role, validation.namespaces.length]).toEqual(['control-plane', 10]);
  });

  test.each([
    ['HTTPS://Example.com/path', { protocol: 'https', host: 'example.com', port: 443 }],
    ['tcp+tls://[::1]:4222', { protocol: 'tcp+tls', host: '::1', port: 4222 }],
  ])('reads the endpoint %s', (url, endpoint) => {
    expect(permitRequestFor({}, { endpoints: [{ name: 'a', url }] }).settings.endpoints).toMatchObject([endpoint]);
  });

  test.each([
    [{ validation: { endpoints: [{ name: 'a', url: 'tcp://example.com' }] } }, 'endpoints[0].url: must be https://'],
    [{ validation: { skip: ['smb'] } }, 'skip[0]: must be one of'],
    [{ validation: { gateways: { names: ['ours'] } } }, 'is not namespace/name'],
    [{ validation: { probe: { port: 80 } } }, 'probe.port: must be at least 1024'],
    [{ validation: { probe: { tolerations: [{ value: 'a' }] } } }, 'needs a key'],
    [{ remediation: { actions: { check: { provider: 'validator' } } } }, 'provider: must be one of'],
  ])('refuses %j', (config, text) => {
    expect(() => parseConfig(config)).toThrow(text);
  });
});
