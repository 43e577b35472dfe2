import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test, type TestContext } from 'vitest';
import { connect, sendEvents, type Lazaret } from '../../client/index.js';
import { PHASE_ATTRIBUTE } from '../../contract/node.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { freePort, LOOPBACK, packageRoot, supervise } from '../../tools/sandbox/servers/index.js';
import { browserPath, openBrowser } from '../support/browser.js';
import { CLEAN_ENV, MAIN } from '../support/lazaret.js';
import { ended, workflowOf } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const CONFIG = {
  breaker: { enabled: false },
  budgets: [{ name: 'spares', selector: 'pool=spares', maxDisrupting: 0 }],
  drain: { policies: [{ namespace: 'inference', mode: 'Immediate', timeout: '1s' }] },
};
const HOSTILE = '`\n![x](http://127.0.0.1:1/x) <img src=x> \x1b[31m';

describe.concurrent('looking at nodes', () => {
  let rig: Rig;
  let library: Lazaret;

  // gpu-7 is stuck behind a PodDisruptionBudget, gpu-12 is held by a budget, and `odd` has a fault with odd text.
  beforeAll(async () => {
    rig = await startRig(CONFIG);
    library = await connect({ mongodb: { uri: rig.servers.mongoUri, database: rig.db.databaseName }, by: 'sam' });
    await Promise.all([
      rig.addNode('gpu-7'),
      rig.addNode('odd'),
      rig.addNode('gpu-12', { labels: { pool: 'spares' } }),
    ]);
    const llm = { namespace: 'inference', labels: { app: 'llm' } };
    await Promise.all([
      rig.addPod('gpu-7', { ...llm, name: 'llm-0', ownerKind: 'StatefulSet' }),
      rig.addPdb({ ...llm, name: 'llm', minAvailable: 1 }),
    ]);
    await rig.send(gpuFault('gpu-7'));
    await rig.send(gpuFault('gpu-12'), gpuFault('odd', { message: HOSTILE, recommendedAction: 'NONE' }));
    await rig.reaches('gpu-7', 'needs-attention', 'overdue');
    await rig.reaches('odd', 'needs-attention');
    await rig.reaches('gpu-12', 'held');
  });
  afterAll(() => Promise.all([library?.close(), rig?.close()]));

  function start({ onTestFinished }: TestContext, args: string[], env: NodeJS.ProcessEnv = {}) {
    const logFile = join(rig.dir, uniqueName('output'));
    const child = supervise(process.execPath, args, { logFile, env: { ...CLEAN_ENV, ...env } });
    onTestFinished(async () => void (await child.kill()));
    return child;
  }

  test.skipIf(!browserPath)('the Temporal UI says what a stuck node waits for', async ({ onTestFinished }) => {
    const browser = await openBrowser();
    onTestFinished(browser.close);
    const page = await browser.newPage();

    const { runId } = await rig.temporal.workflow.getHandle('node/gpu-7').describe();
    const workflows = `${rig.servers.temporalUiUrl}/namespaces/${rig.temporal.options.namespace}/workflows`;
    await page.goto(`${workflows}/node%2Fgpu-7/${runId}/user-metadata`);
    await page.frameLocator('#user-metadata-summary').getByText('fault: GpuXidError 79 on GPU 0').waitFor();
    const details = page.frameLocator('iframe[src*="needs-attention"]');
    await details.getByText('Faults:').waitFor();
    expect(await details.locator('li').allInnerTexts()).toEqual([
      expect.stringMatching(/inference\/llm-0 .*PodDisruptionBudget.* llm /),
      expect.stringContaining('lazaret drain gpu-7 --force'),
      expect.stringContaining('GPU has fallen off the bus'),
    ]);
  });

  test('every activity and timer has a summary', async ({ expect }) => {
    async function summaries() {
      const { events } = await rig.temporal.workflow.getHandle('node/gpu-7').fetchHistory();
      return (events ?? [])
        .filter(
          (event) =>
            event.activityTaskScheduledEventAttributes ??
            event.timerStartedEventAttributes ??
            event.markerRecordedEventAttributes,
        )
        .map(({ userMetadata }) => Buffer.from(userMetadata?.summary?.data ?? []).toString());
    }
    await expect.poll(summaries).toEqual(expect.arrayContaining(['"Work out the next step"', '"Drain the node"']));
    expect(await summaries()).not.toContain('');
  });

  test('a node that is woken again and again continues as a new run, and stays in its list', async () => {
    await rig.addNode('restless');
    await rig.send(gpuFault('restless', { recommendedAction: 'NONE' }));
    await rig.reaches('restless', 'needs-attention');
    const handle = await workflowOf(rig, 'restless');
    const listedRun = (other?: string) =>
      until('a run that needs attention', async () => {
        const { runId, typedSearchAttributes } = await handle.describe();
        return runId !== other && typedSearchAttributes.get(PHASE_ATTRIBUTE) === 'needs-attention' && runId;
      });
    const first = await listedRun();
    await Promise.all(Array.from({ length: 120 }, () => handle.signal('wake')));
    await listedRun(first);
    const { status } = await rig.temporal.workflow.getHandle('node/restless', first).describe();
    expect(status.name).toBe('CONTINUED_AS_NEW');
  });

  test('the list queries in the manual find stuck and held nodes', async ({ expect }) => {
    const manual = readFileSync(join(packageRoot(), 'docs/operations.md'), 'utf8');
    const rows = [...manual.matchAll(/^\| (\S.*?) +\| `(ExecutionStatus.*?)` +\|$/gm)];
    async function found() {
      const lists: Record<string, string[]> = {};
      for (const [, title, query] of rows) {
        lists[title] = [];
        for await (const { workflowId } of rig.temporal.workflow.list({ query })) {
          if (workflowId.startsWith('node/gpu-')) lists[title].push(workflowId);
        }
        lists[title].sort();
      }
      return lists;
    }
    await expect.poll(found).toEqual({
      'Need a person': ['node/gpu-7'],
      'With a certain fault': ['node/gpu-12', 'node/gpu-7'],
      'Held by a limit, a pause or dry run': ['node/gpu-12'],
      'In one phase since before a time': [],
      'All open nodes': ['node/gpu-12', 'node/gpu-7'],
    });
  });

  test('status is an aligned table, with no colour in a pipe', async () => {
    const { stdout } = await rig.cli('status', '--stuck');
    const [heading, ...rows] = stdout.trimEnd().split('\n');
    const row = rows.find((line) => line.startsWith('gpu-7')) ?? '';
    expect(heading).toMatch(/^NODE +PHASE +FOR +FAULTS +WAITING FOR$/);
    expect(row.slice(heading.indexOf('PHASE'))).toMatch(/^needs-attention/);
    expect(row.slice(heading.indexOf('WAITING'))).toMatch(/^an overdue drain of 1 pod: inference\/llm-0/);
    expect(stdout).not.toContain('gpu-12');
    expect(stdout).not.toContain('\x1b');
  });

  test.skipIf(process.platform !== 'linux')("on a terminal it has our colours, and none of a sender's", async () => {
    const command = '"$NODE" "$MAIN" status odd --config "$FILE"';
    const env = { PATH: process.env.PATH, TERM: 'xterm-256color', NODE: process.execPath, MAIN, FILE: rig.configFile };
    const { stdout } = await promisify(execFile)('script', ['-qec', command, '/dev/null'], { env });
    expect(stdout).toContain('\x1b[31mneeds-attention\x1b[39m');
    expect(stdout.split('\x1b')).toHaveLength(3);
    expect(stdout).toContain('<img src=x>');
  });

  test('status --watch prints each change once, and ends cleanly', async (context) => {
    await rig.addNode('watched');
    const watch = start(context, [MAIN, 'status', 'watched', '--watch', '-o', 'json', '--config', rig.configFile]);
    const lines = () => watch.logs().split('\n').slice(0, -1);
    await context.expect.poll(lines).toHaveLength(1);
    await rig.send(gpuFault('watched', { recommendedAction: 'NONE' }));
    await context.expect.poll(() => lines().map((line) => JSON.parse(line).phase)).toContain('needs-attention');

    expect(await watch.kill('SIGINT')).toEqual({ code: 0, signal: null });
    expect(JSON.parse(lines()[0]).phase).toBe('healthy');
    expect(lines().filter((line, index) => line === lines()[index - 1])).toEqual([]);
  });

  test('history is one timeline across episodes, also once Temporal has forgotten them', async ({ expect }) => {
    await rig.addNode('twice');
    await rig.send(gpuFault('twice'));
    await rig.outcome('twice');
    const second = gpuFault('twice', { recommendedAction: 'NONE' });
    await rig.send(second);
    await rig.reaches('twice', 'needs-attention');
    await library.nodes.retry('twice');
    await rig.send(healthyFor(second));
    await expect
      .poll(async () => (await library.nodes.history('twice')).filter(({ kind }) => kind === 'outcome'))
      .toHaveLength(2);

    await ended(rig, 'twice');
    const { namespace } = rig.temporal.options;
    const workflowExecution = { workflowId: 'node/twice' };
    await rig.temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution });

    const { stdout } = await rig.cli('history', 'twice');
    const story = [
      / fault +GpuXidError 79 on GPU 0 \(gpu-health-monitor asks for RESTART_VM\)/,
      / 1 +drained +the node is drained after /,
      / 1 +order +reboot lazaret-twice-\S+ succeeded/,
      / 1 +outcome +released after \S+ in quarantine/,
      / 2 +phase +needs-attention: waiting for a person: no repair is configured/,
      / 2 +operator +sam: retry/,
      / 2 +outcome +released/,
    ];
    expect(stdout).toMatch(new RegExp(story.map(({ source }) => source).join('[^]*')));
  });

  test('doctor names each server that it cannot reach, and no password', async (context) => {
    const address = `${LOOPBACK}:${await freePort()}`;
    const KUBECONFIG = join(rig.dir, 'missing');
    const env = { TEMPORAL_ADDRESS: address, MONGODB_URI: `mongodb://user:hunter2@${address}`, KUBECONFIG };
    const doctor = start(context, [MAIN, 'doctor'], env);
    expect(await doctor.exited).toMatchObject({ code: 1 });
    expect(doctor.logs().match(/^fail .*/gm)).toEqual([
      expect.stringContaining(`cannot reach MongoDB at ${address}`),
      expect.stringContaining(`cannot use Temporal at ${address}`),
      expect.stringContaining('cannot use the kubeconfig'),
    ]);
    expect(doctor.logs()).toMatch(/cannot use Temporal .*; start it, or correct temporal\.address/);
    expect(doctor.logs()).not.toMatch(/hunter2|DEADLINE_EXCEEDED|UNAVAILABLE/);
  });

  test('the library sends events, reads the fleet and says what it cannot do', async ({ expect }) => {
    const event = { nodeName: 'absent', agent: 'mine', componentClass: 'Disk', checkName: 'Smart', id: 'one' };
    expect(await sendEvents(rig.serve.url, [event, event])).toEqual({ accepted: 2, repeats: 1 });
    expect(await library.nodes.open()).toContainEqual(expect.objectContaining({ node: 'gpu-12', phase: 'held' }));
    // The nodes of the other tests pass through the queue.
    await expect.poll(() => library.breaker.status()).toMatchObject({ state: 'closed', waiting: { disrupt: 1 } });
    await expect(library.nodes.retry('absent')).rejects.toThrow('absent has no open episode');
    await expect(library.nodes.hold('GPU 7', 'T-1')).rejects.toThrow('"GPU 7" is not a valid node name');
    await expect(library.breaker.trip('why not')).rejects.toThrow('give connect() a Temporal client');
  });

  test('the example monitor takes its node out of service and brings it back', async (context) => {
    await rig.addNode('disk');
    const monitor = (MIN_FREE_PERCENT: string) => {
      const env = { NODE_NAME: 'disk', EVENTS_URL: rig.serve.url, MIN_FREE_PERCENT };
      return start(context, [join(packageRoot(), 'examples/disk-monitor.js'), rig.dir], env);
    };
    const full = monitor('101');
    const { faults } = await rig.reaches('disk', 'needs-attention');
    expect(faults).toMatchObject([{ agent: 'disk-monitor', checkName: 'DiskSpace' }]);
    await full.kill();
    monitor('0');
    expect(await rig.outcome('disk')).toBe('released');
  });
});
