import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { chartConfigSchema } from '../../config/chart-schema.js';
import { parseConfig } from '../../config/load.js';
import { configOfChart } from '../../config/other-formats.js';
import { CHART, configIn, renderChart } from '../support/chart.js';
import { CONFIG_SNIPPETS } from '../support/snippets.js';

const render = (text: string) => renderChart('lazaret', 'ops', { config: parse(text) });
const load = (text: string) => parseConfig(configOfChart({ config: parse(text) }));

test('the values schema has the config as it is; if not, run npm run chart-schema', () => {
  const { $comment, ...config } = JSON.parse(readFileSync(`${CHART}/values.schema.json`, 'utf8')).properties.config;
  expect(config).toEqual(chartConfigSchema());
});

describe('Helm refuses, as Lazaret does,', () => {
  test.for([
    ['dryrun: false', /dryrun/],
    ['dryRun: maybe', /config.dryRun.*maybe/],
    ['drain: { timeout: 30 }', /drain.timeout/],
    ['recovery: { grace: 2 minutes }', /recovery.grace.*2 minutes/],
    ['drain: { policies: [{ mode: Evict }] }', /policies.0.mode.*Immediate/],
    ['drain: { policies: [{ namespace: a }] }', /policies.0.*mode/],
    ['drain: { systemNamespaces: kube-system }', /systemNamespaces/],
    ['breaker: { percentage: 150 }', /breaker.percentage/],
    ['remediation: { actions: { fence: { provider: ipmi } } }', /fence.provider.*webhook/],
    ['remediation: { actions: { script: { provider: job } } }', /script.*template/],
    ['remediation: { actions: { reboot: { timout: 5m } } }', /reboot.*timout/],
  ] as const)('%s', async ([text, names]) => {
    expect(() => load(text)).toThrow();
    await expect(render(text)).rejects.toThrow(names);
  });
});

describe('the chart hands on a config that loads, for', () => {
  const examples = readdirSync('examples').filter((name) => name.endsWith('.yaml'));
  const spellings = `
    dryRun: 'Off'
    auth: { mode: ' TOKEN', serviceAccounts: , tls: }
    kubernetes:
    enforceSelector:
    breaker: { percentage: 10%, maxNodes: '5', enabled: 1 }
    conditions: [{ type: Ready, status: false, for: 0 }]
    cloudNotices: [GKE]
    recovery: { grace: 1h 30m, verify: }
    remediation: { actions: { reboot: { timeout: 5m }, replace: , new: { provider: Karpenter } } }
    drain: { policies: [{ mode: immediate, podSelector: { matchLabels: { tier: 1 } } }] }`;
  test.for([
    { page: 'every spelling', index: 0, text: spellings },
    ...examples.map((name) => ({ page: name, index: 0, text: readFileSync(`examples/${name}`, 'utf8') })),
    ...CONFIG_SNIPPETS,
  ])('$page, $index', async ({ text }) => {
    expect(parseConfig(configIn(await render(text))).breaker).toEqual(load(text).breaker);
  });
});

test('a value that the environment can give need not be in the values', async () => {
  const manifests = await render('notifications: { webhooks: { slack: { format: slack } } }');
  const env = { LAZARET_NOTIFICATIONS_WEBHOOKS_SLACK_URL: 'https://hooks.example.com/T1' };
  expect(parseConfig(configIn(manifests), env).notifications.webhooks).toHaveProperty('slack');
});
