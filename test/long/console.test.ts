import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { connectApi, sendEvents, type EventInput, type Operations } from '../../client/index.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { browserPath, openBrowser, type TestBrowser } from '../support/browser.js';
import { CLEAN_ENV, MAIN } from '../support/lazaret.js';
import { until } from '../support/until.js';

const HOSTILE = '<img src=x onerror="document.title=1"> **bold** [link](http://127.0.0.1:1/)';

describe.skipIf(!browserPath)('the console of the sandbox', () => {
  let home: string, sandbox: ChildProcess, url: string, api: Operations, browser: TestBrowser, page: Page;

  beforeAll(async () => {
    home = await mkdtemp(join(tmpdir(), 'lazaret-user-'));
    const env = { ...CLEAN_ENV, TMPDIR: home, LAZARET_SANDBOX: join(home, 'pointer.json') };
    sandbox = spawn(process.execPath, [MAIN, 'sandbox', '--demo'], { env });
    url = await new Promise((resolve, reject) => {
      let output = '';
      const hear = (chunk: Buffer) => {
        const [, address] = /Console +(\S+\/ui\/)/.exec((output += chunk)) ?? [];
        if (address) resolve(address);
      };
      for (const stream of [sandbox.stdout, sandbox.stderr]) stream!.on('data', hear);
      sandbox.once('close', () => reject(new Error(output)));
    });
    api = connectApi({ server: url });
    browser = await openBrowser();
    page = await browser.newPage();
  });
  afterEach(() => expect(browser.complaints).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    if (sandbox.kill('SIGINT')) await once(sandbox, 'close');
    await rm(home, { recursive: true, force: true, maxRetries: 10 });
  });

  const panel = (name: string) => page.getByRole('region', { name, exact: true });
  const cell = (node: string, phase: string) => page.getByLabel(`${node}: ${phase}`);
  const lastOrder = async () => (await api.listAudit()).items.at(-1);
  const send = (event: object) => sendEvents(new URL(url).origin, [event as EventInput]);

  /** Opens an order's dialog, reads its preview and gives it. */
  async function order(verb: string, preview: string, fields: Record<string, string> = {}) {
    await page.getByRole('button', { name: `${verb}…`, exact: true }).click();
    const dialog = page.getByRole('dialog');
    for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
    await dialog.getByRole('region', { name: 'Preview' }).getByText(preview).waitFor();
    const button = dialog.getByRole('button', { name: verb, exact: true });
    expect(await button.isDisabled()).toBe(true);
    await dialog.getByLabel('Reason').fill(`to test ${verb}`);
    await button.click();
    await dialog.waitFor({ state: 'detached' });
    expect(await lastOrder()).toMatchObject({
      by: 'console',
      verified: false,
      reason: `to test ${verb}`,
      outcome: 'done',
    });
  }

  test('shows the fleet at a glance, and leads to a node and its workflow', async () => {
    await page.goto(url);
    await panel('Incidents').getByText('no node stands out').waitFor();
    await panel('Maintenances').getByText('demo-driver-upgrade').waitFor();
    await panel('Limits').getByText('demo-racks').waitFor();
    await panel('Need a person').getByText('PodDisruptionBudget').waitFor();
    await cell('demo-r1-07', 'needs-attention').click();

    await panel('Status').getByText('lazaret drain demo-r1-07 --force').waitFor();
    await panel('Faults').getByText('GPU has fallen off the bus').waitFor();
    await panel('Timeline').getByText('Episode 1').waitFor();
    expect(await panel('Timeline').innerText()).not.toMatch(/nvlink|demo-driver-upgrade/);
    expect(page.url()).toBe(`${url}nodes/demo-r1-07`);
    const workflow = await page.getByRole('link', { name: 'Workflow' }).getAttribute('href');
    expect(workflow).toMatch(/\/namespaces\/default\/workflows\/node%2Fdemo-r1-07$/);
  });

  test("updates by itself, and a monitor's text stays text", async () => {
    await page.goto(url);
    await cell('demo-r8-01', 'healthy').waitFor();
    await send(gpuFault('demo-r8-01', { checkName: '<b>Odd</b>', message: HOSTILE, recommendedAction: 'NONE' }));
    await cell('demo-r8-01', 'needs-attention').click();
    await panel('Faults').getByText(HOSTILE, { exact: true }).waitFor();
    expect(await page.locator('main img, main b').count()).toBe(0);
  });

  test('retries, holds and releases a node', async () => {
    await page.goto(`${url}nodes/demo-r6-15`);
    await order('Retry', 'No limit is passed');
    await order('Hold', 'Its pods stay', { Ticket: 'RMA-9' });
    await panel('Status').getByText('ticket RMA-9, set by console').first().waitFor();
    await order('End hold', 'is repaired if it still has a fault');
    await order('Release', 'dismisses 1 fault');
    await panel('Timeline').getByText('released after').waitFor();
  });

  test('pauses, silences, trips and resets', async () => {
    await page.goto(`${url}limits`);
    await order('Pause', 'rack=r8', { Name: 'power', Nodes: 'rack=r8' });
    await page.getByText('Drains and repairs are paused').waitFor();
    await order('Resume', 'go on');
    await order('Silence', 'do not count for 2h', { Check: 'Nothing' });
    await order('End silence', 'count again');
    await order('Trip', 'No new quarantine');
    await order('Reset', 'The trip by console ends');
    expect(await api.getBreaker()).toMatchObject({ state: 'closed', pauses: [], silences: [] });
  });

  test('releases an incident, and pauses a maintenance', async () => {
    await page.goto(`${url}incidents`);
    await page.getByRole('link', { name: 'nvlink in r4' }).click();
    await order('Release', 'returns 4 nodes');
    await until('the incident to close', async () => (await api.listIncidents()).items.length === 0);
    await page.goto(`${url}maintenances/demo-driver-upgrade`);
    await order('Pause', 'No other begins');
    expect(JSON.stringify(await api.getHistory({ node: 'demo-r7-18' }))).toContain('demo-driver-upgrade paused');
    await page.goto(`${url}audit`);
    await page.getByRole('row', { name: /incident release.*demo-r4-04/ }).waitFor();
  });

  test('draws the report, whose settings are in its URL', async () => {
    await page.goto(`${url}report?since=90d&by=rack`);
    await page.getByRole('img', { name: /^GPU-hours lost, by rack. The most is [1-9]/ }).waitFor();
    await page.getByRole('combobox', { name: 'By' }).selectOption('action');
    await panel('By action').getByRole('cell', { name: 'gpu-reset' }).waitFor();
    expect(page.url()).toBe(`${url}report?since=90d&by=action`);
  });

  test('is driven by keys', async () => {
    await page.goto(url);
    await cell('gpu-1', 'healthy').waitFor();
    // Keys are listened to from just after the first paint.
    await until('the finder to open', () => page.keyboard.press('/').then(() => page.getByRole('dialog').isVisible()));
    await page.getByRole('combobox', { name: 'Name' }).fill('r5-03');
    await page.getByRole('option', { name: 'demo-r5-03' }).waitFor();
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'demo-r5-03' }).waitFor();
    await until('the limits', async () => {
      await page.keyboard.type('gl');
      return page.url() === `${url}limits`;
    });
  });

  test('fits every view on a phone', async () => {
    const phone = await browser.newPage({ viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
    const views = [
      '',
      'nodes',
      'nodes/demo-r1-07',
      'limits',
      'incidents',
      'maintenances/demo-driver-upgrade',
      'report',
      'audit',
    ];
    for (const view of views) {
      await phone.goto(url + view);
      await phone.locator('main .panel').first().waitFor();
      await until('it to load', async () => (await phone.getByLabel('Loading').count()) === 0);
      expect([view, await phone.evaluate('document.documentElement.scrollWidth <= innerWidth')]).toEqual([view, true]);
    }
    await phone.close();
  });

  test('says so when it is stale or has nothing to show, and recovers', async () => {
    await page.goto(`${url}nodes/nowhere`);
    await page.getByText('There is no such node').waitFor();
    await page.getByRole('link', { name: 'Fleet', exact: true }).click();
    await cell('gpu-1', 'healthy').waitFor();
    await page.route('**/api/v1/**', (route) => route.abort());
    await page.getByText('This is not current').waitFor();
    expect(await cell('gpu-1', 'healthy').isVisible()).toBe(true);
    await page.getByRole('link', { name: 'Report' }).click();
    await page.getByText('This could not be loaded').waitFor();
    await page.unroute('**/api/v1/**');
    await panel('Nodes out of service').waitFor();
  });
});
