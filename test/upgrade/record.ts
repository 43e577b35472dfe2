// Records what this release stores, for later releases to replay and open: npm run fixtures -- v2
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BSON } from 'mongodb';
import { reviewSignal } from '../../contract/breaker.js';
import { changedSignal } from '../../contract/maintenance.js';
import { wakeSignal } from '../../contract/node.js';
import { nodePath } from '../../platform/kube/paths.js';
import { packageRoot, startServers } from '../../tools/sandbox/servers/index.js';
import { startPagers } from '../support/pagers.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { FLEET_CONFIG, MAINTENANCES, playFleetScenes } from './fleet-scenes.js';
import { plainHistory } from './histories.js';
import { storeLeftovers } from './leftovers.js';
import { CONFIG, playScenes } from './scenes.js';

const [release = ''] = process.argv.slice(2);
if (!/^v\d+$/.test(release)) throw new Error('name the version, as in: npm run fixtures -- v2');
const folder = join(packageRoot(), 'test/fixtures', release);
if (existsSync(folder)) throw new Error(`${folder} exists, and what a release has stored is never recorded again`);
const files = new Map<string, string>();

const pagers = await startPagers();
const webhooks = {
  channel: { format: 'slack', url: pagers.slackUrl },
  // The stand-in refuses this path, so the notifications stay in the outbox.
  tickets: {
    url: new URL('/tickets', pagers.slackUrl).href,
    secretEnv: 'TICKETS_SECRET',
    topics: ['breaker', 'incident'],
  },
};
const config = { ...CONFIG, ...FLEET_CONFIG, notifications: { webhooks } };

async function recordHistory(rig: Rig, name: string, workflowId: string, runId?: string) {
  const history = await rig.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  const { events } = plainHistory(history);
  files.set(
    `histories/${name}.json`,
    `{"events":${oneOnEachLine(events.map((event) => JSON.stringify(event, anonymise)))}}\n`,
  );
}

/** Workers go by their host's name, and stack traces hold paths. Replay reads neither. */
function anonymise(key: string, value: unknown) {
  if (key === 'stackTrace') return undefined;
  return typeof value === 'string' ? value.replaceAll(`@${hostname()}`, '@host') : value;
}

/** Payloads are base64, so they are searched too. */
function requireNothingLocal(file: string, text: string) {
  const payloads = [...text.matchAll(/"data":"([^"]*)"/g)].map(([, data = '']) => atob(data));
  const local = [`@${hostname()}`, `"${hostname()}"`, packageRoot(), `${tmpdir()}/`, `${homedir()}/`, 'node_modules'];
  const found = local.find((word) => [text, ...payloads].some((part) => part.includes(word)));
  if (found) throw new Error(`${file} would give away ${found}`);
}

function oneOnEachLine(items: string[]) {
  return `[\n${items.join(',\n')}\n]`;
}

/** Signals a workflow until it continues as new, at the product's own threshold. Returns the run that did. */
async function renew(rig: Rig, workflowId: string, signal: string, ...args: unknown[]) {
  const handle = rig.temporal.workflow.getHandle(workflowId);
  const { runId } = await handle.describe();
  await until(`${workflowId} to continue as new`, async () => {
    return (await handle.describe()).runId !== runId || void (await handle.signal(signal, ...args));
  });
  await until(`the next run of ${workflowId} to do something`, async () => (await handle.describe()).historyLength > 4);
  return runId;
}

async function record(rig: Rig) {
  await rig.startServe({ env: { TICKETS_SECRET: `whsec_${randomBytes(24).toString('base64')}` } });
  const [first, second] = [await playScenes(rig), await playFleetScenes(rig)];
  const [open, ended] = [
    [...first.open, ...second.open],
    [...first.ended, ...second.ended],
  ];
  for (const id of [...ended.map((node) => `node/${node}`), 'maintenance/done'])
    await rig.temporal.workflow.getHandle(id).result();

  const continued = {
    'node/quarantined': await renew(rig, 'node/quarantined', wakeSignal.name, { revision: 0, summary: 'a drill' }),
    'maintenance/waiting': await renew(rig, 'maintenance/waiting', changedSignal.name),
    breaker: await renew(rig, 'breaker', reviewSignal.name),
  };
  const sweep = await until('a sweep', async () => {
    const query = "WorkflowType = 'sweepWorkflow'";
    for await (const execution of rig.temporal.workflow.list({ query })) return execution;
  });
  await until('a page', () => rig.db.collection('pages').countDocuments({ 'pages.0': { $exists: true } }));
  await until('the records', async () => (await rig.db.collection('episodes').countDocuments()) >= ended.length);

  // Stopping gracefully lets each workflow finish its task, and the history be flushed.
  await rig.serve.kill('SIGTERM');
  for (const node of [...open, ...ended]) await recordHistory(rig, `node-${node}`, `node/${node}`);
  for (const name of MAINTENANCES) await recordHistory(rig, `maintenance-${name}`, `maintenance/${name}`);
  await recordHistory(rig, 'breaker', 'breaker');
  await recordHistory(rig, 'sweep', sweep.workflowId, sweep.runId);
  for (const [id, runId] of Object.entries(continued))
    await recordHistory(rig, `${id.replace('/', '-')}-before`, id, runId);

  await storeLeftovers(rig);
  for (const collection of await rig.db.collections()) {
    const documents = (await collection.find().toArray()).map((document) => BSON.EJSON.stringify(document));
    if (documents.length === 0) throw new Error(`no scene leaves a document in ${collection.collectionName}`);
    files.set(`documents/${collection.collectionName}.json`, `${oneOnEachLine(documents)}\n`);
  }
  const nodes = await rig.kube.list(nodePath());
  const withoutManagers = (key: string, value: unknown) => (key === 'managedFields' ? undefined : value);
  files.set('nodes.json', `${oneOnEachLine(nodes.map((node) => JSON.stringify(node, withoutManagers)))}\n`);
  files.set('recording.json', `${JSON.stringify({ at: new Date(), config }, null, 2)}\n`);
}

const dir = await mkdtemp(join(tmpdir(), 'lazaret-fixtures-'));
const servers = await startServers({ dir });
try {
  const rig = await startRig(config, { servers, proxy: true, serve: false });
  await record(rig).finally(rig.close);
} finally {
  pagers.close();
  await servers.close();
  await rm(dir, { recursive: true, force: true, maxRetries: 3 });
}

for (const [file, text] of files) requireNothingLocal(file, text);
for (const [file, text] of files) {
  await mkdir(dirname(join(folder, file)), { recursive: true });
  await writeFile(join(folder, file), text);
}
console.log(`Wrote ${files.size} files to ${folder}`);
