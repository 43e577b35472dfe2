import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { registry } from '../../../platform/telemetry/metrics.js';
import { packageRoot } from '../../../tools/sandbox/servers/index.js';
import { systemProgram } from '../../support/tools.js';

interface Alert {
  alert: string;
  expr: string;
  annotations: { summary: string; runbook: string };
}

const inPackage = (path: string) => join(packageRoot(), path);
const ALERTS_FILE = inPackage('deploy/helm/lazaret/monitoring/alerts.yaml');
const alerts: Alert[] = parse(readFileSync(ALERTS_FILE, 'utf8')).groups[0].rules;
const { panels } = JSON.parse(readFileSync(inPackage('deploy/helm/lazaret/monitoring/dashboard.json'), 'utf8'));
const targets: { expr: string; legendFormat?: string }[] = panels.flatMap((panel) => panel.targets);
const manual = readFileSync(inPackage('docs/monitoring.md'), 'utf8');

const exported = registry.getMetricsAsArray() as unknown as { name: string; type: string; labelNames: string[] }[];
const labelsOf = new Map(
  exported.map(({ name, type, labelNames }) =>
    type === 'histogram' ? [`${name}_bucket`, [...labelNames, 'le']] : [name, labelNames],
  ),
);
const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);

describe('alerts and the dashboard', () => {
  const queries = [
    ...alerts.map(({ expr, annotations }) => [expr, captures(annotations.summary, /\$labels\.(\w+)/g)] as const),
    ...targets.map(({ expr, legendFormat = '' }) => [expr, captures(legendFormat, /{{(\w+)}}/g)] as const),
  ];

  test.for(queries)('use only metrics and labels that are exported: %s', ([expr, shown]) => {
    const names = captures(expr, /\b(lazaret_\w+)/g);
    expect(names).not.toEqual([]);
    expect([...labelsOf.keys()]).toEqual(expect.arrayContaining(names));
    const grouped = captures(expr, /\bby \((.*?)\)/g).flatMap((list) => list.split(', '));
    const used = [...captures(expr, /(\w+)=~?"/g), ...grouped, ...shown];
    expect(names.flatMap((name) => labelsOf.get(name))).toEqual(expect.arrayContaining(used));
  });

  test('every alert links to a runbook of its own', () => {
    expect(captures(manual, /^### (Lazaret\w+)$/gm)).toEqual(alerts.map(({ alert }) => alert));
    for (const { alert, annotations } of alerts) {
      expect(annotations.runbook).toBe(`docs/monitoring.md#${alert.toLowerCase()}`);
    }
  });

  test('the manual lists every metric', () => {
    const own = exported.map(({ name }) => name).filter((name) => !name.startsWith('lazaret_validation_'));
    expect(captures(manual, /^\| `(lazaret_\w+)/gm).sort()).toEqual(own.sort());
  });
});

const promtool = systemProgram('promtool');

describe.skipIf(!promtool)('promtool', () => {
  const dir = mkdtempSync(join(tmpdir(), 'lazaret-rules-'));
  afterAll(() => rmSync(dir, { recursive: true }));
  const run = (...args: string[]) => execFileSync(promtool ?? '', args, { encoding: 'utf8' });
  function written(name: string, content: object) {
    writeFileSync(join(dir, name), stringify(content));
    return join(dir, name);
  }

  test("accepts the rules, the dashboard's queries and the Compose file's config", () => {
    const rules = targets.map(({ expr }, index) => ({
      record: `panel_${index}`,
      expr: expr.replaceAll('$__rate_interval', '1m'),
    }));
    const dashboard = written('dashboard.yaml', { groups: [{ name: 'dashboard', rules }] });
    expect(run('check', 'rules', ALERTS_FILE, dashboard).match(/SUCCESS/g)).toHaveLength(2);
    expect(run('check', 'config', '--syntax-only', inPackage('deploy/compose/prometheus.yaml'))).toContain('SUCCESS');
  });

  test('each alert fires once for two replicas in its trouble, and none fires in calm', () => {
    // The series, its values in calm, and its values in trouble.
    const cases: Record<string, [string, string, string]> = {
      LazaretIngestDown: ['lazaret_build_info{role="ingest",', '1x40', '1 stale'],
      LazaretWorkersDown: ['lazaret_build_info{role="worker",', '1x40', '1 stale'],
      LazaretStoreDown: ['lazaret_store_up{', '1x40', '0x40'],
      LazaretRestored: ['lazaret_restored{', '0x40', '1x40'],
      LazaretBacklog: ['lazaret_backlog_age_seconds{', '40x40', '0+60x40'],
      LazaretSlowToCordon: ['lazaret_unmarked_age_seconds{', '29x40', '31x40'],
      LazaretNotActing: ['lazaret_unseen_age_seconds{', '70x40', '0+60x40'],
      LazaretBreakerTripped: ['lazaret_breaker_tripped{', '0x40', '1x40'],
      LazaretNodesStuck: ['lazaret_nodes_stuck{', '0x40', '2x40'],
      LazaretNodesHeld: ['lazaret_oldest_wait_seconds{phase="held",', '20000x40', '30000x40'],
      LazaretMaintenanceStuck: ['lazaret_maintenances_stuck{', '0x40', '1x40'],
      LazaretRepairsFailing: ['lazaret_orders_total{purpose="repair",result="failed",', '5x20 6x20', '5x20 7x20'],
      LazaretEventsRefused: ['lazaret_refused_batches_total{', '0x20 9x20', '0+1x40'],
      LazaretAlertsSkipped: ['lazaret_alerts_total{result="invalid",', '0x40', '0x20 1x20'],
      LazaretConfigRefused: ['lazaret_config_reloads_total{result="refused",', '0x40', '0x20 1x20'],
      LazaretRuleErrors: ['lazaret_rule_errors_total{', '3x40', '3+1x40'],
      LazaretSourceStalled: ['lazaret_source_reached_timestamp_seconds{', '0+60x40', '0x40'],
      LazaretAgentsSilent: ['lazaret_agents{state="silent",', '0x40', '1x40'],
      LazaretNotificationsFailing: ['lazaret_notifications_total{result="failed",', '0x20 9x20', '0+1x40'],
      LazaretValidationFailing: ['lazaret_validation_last_run_timestamp_seconds{', '0x40', '100x40'],
    };
    expect(Object.keys(cases)).toEqual(alerts.map(({ alert }) => alert));

    const tests = [undefined, ...Object.keys(cases)].map((firing) => ({
      interval: '1m',
      input_series: ['a', 'b'].flatMap((pod) => [
        { series: `lazaret_validation_ready{pod="${pod}"}`, values: '0x40' },
        ...Object.entries(cases).map(([alert, [series, calm, trouble]]) => ({
          series: `${series}pod="${pod}"}`,
          values: alert === firing ? trouble : calm,
        })),
      ]),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: '30m',
          exp_samples: firing ? [{ labels: `{alertname="${firing}"}`, value: 1 }] : [],
        },
      ],
    }));
    expect(run('test', 'rules', written('tests.yaml', { rule_files: [ALERTS_FILE], tests }))).toContain('SUCCESS');
  });
});
