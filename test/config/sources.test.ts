import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadConfig, parseConfig } from '../../config/load.js';
import { ruleFor } from '../../core/sources/alerts.js';
import { systemProgram } from '../support/tools.js';
import { refusalOf, saved } from './support.js';

test.for([
  ['nodeEvents: [{ reason: A, recommendedAction: RESTART_MV }]', /nodeEvents\[0\].* did you mean RESTART_VM\?/],
  ['nodeEvents: [{ reason: A }, { reason: a }]', /"a" is used twice/],
  ['nodeEvents: [{ reason: A, healthyReason: A }]', /must differ/],
  ['alertmanager: { rules: [{ recommendedAction: reboot }] }', /rules\[0\].* put that action in a ladder/],
  ['alertmanager: { rules: [{ recommendedAction: custom }] }', /"CUSTOM" is not a recommended action or a ladder/],
  [`alertmanager: { rules: [{ match: 'severity=~"a|b"' }] }`, /rules\[0\]\.match: .* is not a valid label value/],
  ['overrides: [{ name: a, when: "true" }]', /overrides\[0\]: does nothing/],
  ['overrides: [{ name: a, when: "pod.ready", isFatal: false }]', /when: uses pod, but .* sees only event and node/],
  ['overrides: [{ name: a, when: "true", recommendedAction: NOEN }]', /did you mean NONE\?/],
  ['remediation: { pools: [{ selector: a, ladders: { X: [rebot] } }] }', /pools\[0\]\.ladders\.X\[0\]: .* reboot\?/],
  ['remediation: { pools: [{ ladders: {} }] }', /pools\[0\]\.selector: is required/],
] as const)('refuses %s', ([yaml, error]) => {
  expect(refusalOf(() => parseConfig(parse(yaml)))).toMatch(error);
});

test.for([
  ['alertmanager: { rules: [{ match: a=b }, { match: "c in (d,e), a=b" }] }', /rules\[1\]: never applies/],
  ['alertmanager: { rules: [{}, { match: a=b }] }', /rules\[1\]: never applies/],
  ['overrides: [{ name: a, when: event.isFatl, isFatal: false }]', /overrides\[0\]\.when: can never match/],
  [
    'overrides: [{ name: a, when: "true", isFatal: false }, { name: b, when: event.isFatal, isFatal: true }]',
    /overrides\[1\]: never applies/,
  ],
  ['remediation: { pools: [{ selector: a, ladders: { RESTART_MB: [] } }] }', /pools\[0\].* did you mean RESTART_BM/],
  [
    'remediation: { pools: [{ selector: a, ladders: {} }, { selector: "a,b", ladders: {} }] }',
    /pools\[1\]: never applies/,
  ],
] as const)('warns of %s', ([yaml, warning]) => {
  expect(parseConfig(parse(yaml)).warnings).toMatchObject([{ text: expect.stringMatching(warning) }]);
});

test('an alert or an Event that asks for a repair is fatal, unless it says otherwise', () => {
  const severities = [{}, { recommendedAction: 'RESTART_VM' }, { recommendedAction: 'RESTART_VM', isFatal: false }];
  const { alertmanager, nodeEvents } = parseConfig({
    alertmanager: { rules: severities },
    nodeEvents: severities.map((severity, reason) => ({ ...severity, reason })),
  });
  const expected = [{ isFatal: false }, { isFatal: true }, { isFatal: false }];
  expect([alertmanager.rules, nodeEvents]).toMatchObject([expected, expected]);
});

const promtool = systemProgram('promtool');

describe.skipIf(!promtool)('the rules for dcgm-exporter', () => {
  const { alertmanager, warnings } = loadConfig('examples/alertmanager/lazaret.yaml', {});
  const [older, newer] = ['Hostname="n1"', 'hostname="n1",err_code="0"'];
  // A metric, its values each minute, the alert after 70 minutes with its Xid and its label for Lazaret, and the action.
  const cases = [
    ['XID_ERRORS', '0x60 79x10', 'GpuFellOffTheBus', '79', 'reboot', 'RESTART_BM'],
    ['XID_ERRORS', '0x60 95x10', 'GpuNeedsReset', '95', 'reset', 'COMPONENT_RESET'],
    ['ROW_REMAP_FAILURE', '1x70', 'GpuRowRemapFailed', '', 'support', 'CONTACT_SUPPORT'],
    ['UNCORRECTABLE_REMAPPED_ROWS', '2x60 3x10', 'GpuRowsRemapped', '', 'warn'],
    ['GPU_TEMP', '70x55 92x15', 'GpuTooHot', '', 'warn'],
    ['XID_ERRORS', '0x20 13x20 31x20 43x10'],
    ['ROW_REMAP_FAILURE', '0x70'],
    ['UNCORRECTABLE_REMAPPED_ROWS', '2x70'],
    ['GPU_TEMP', '70x65 92x5'],
  ];

  test('fire once for a GPU that two pods share, with any label for its node, and not for a harmless value', () => {
    const tests = [older, newer, 'node="n1",Hostname="exporter-x7"'].flatMap((host) =>
      cases.map(([metric, values, alertname, xid, lazaret]) => ({
        interval: '1m',
        input_series: ['a', 'b'].map((pod) => ({
          series: `DCGM_FI_DEV_${metric}{${host},gpu="3",UUID="GPU-1a",pod="${pod}"}`,
          values,
        })),
        promql_expr_test: [
          {
            expr: 'count by (alertname, node, gpu, UUID, xid, lazaret) (ALERTS{alertstate="firing"})',
            eval_time: '70m',
            exp_samples: [alertname ?? []].flat().map(() => ({
              labels: `{alertname="${alertname}",node="n1",gpu="3",UUID="GPU-1a",lazaret="${lazaret}"${xid && `,xid="${xid}"`}}`,
              value: 1,
            })),
          },
        ],
      })),
    );
    const file = saved(stringify({ rule_files: [resolve('examples/alertmanager/dcgm-rules.yaml')], tests }));
    expect(execFileSync(promtool ?? '', ['test', 'rules', file], { encoding: 'utf8' })).toContain('SUCCESS');
  });

  test("each have a rule in Lazaret's config", () => {
    expect(warnings).toEqual([]);
    for (const [, , , , lazaret, action] of cases.filter(([, , alertname]) => alertname)) {
      const rule = ruleFor({ isFiring: true, labels: { lazaret }, annotations: {} }, alertmanager);
      expect([rule?.isFatal, rule?.recommendedAction]).toEqual([!!action, action]);
    }
  });
});
