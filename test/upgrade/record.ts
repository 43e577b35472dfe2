// Records what this release stores, for later releases to replay and open: npm run fixtures -- v2
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BSON } from 'mongodb';
import { healthEvent } from '../../core/event.js';
import { stampAt } from '../../core/stamp.js';
import { nodePath } from '../../platform/kube/paths.js';
import { Store } from '../../platform/store/store.js';
import { packageRoot, startServers } from '../../tools/sandbox/servers/index.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { plainHistory } from './histories.js';
import { CONFIG, playScenes } from './scenes.js';

const [release = ''] = process.argv.slice(2);
if (!/^v\d+$/.test(release)) throw new Error('name the version, as in: npm run fixtures -- v2');
const folder = join(packageRoot(), 'test/fixtures', release);
if (existsSync(folder)) throw new Error(`${folder} exists, and what a release has stored is never recorded again`);
const files = new Map<string, string>();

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

async function record(rig: Rig) {
  const { open, ended } = await playScenes(rig);
  for (const node of ended) await rig.temporal.workflow.getHandle(`node/${node}`).result();
  const sweep = await until('a sweep', async () => {
    const query = "WorkflowType = 'sweepWorkflow'";
    for await (const execution of rig.temporal.workflow.list({ query })) return execution;
  });
  // Stopping gracefully lets each workflow finish its task, and the history be flushed.
  await rig.serve.kill('SIGTERM');
  for (const node of [...open, ...ended]) await recordHistory(rig, `node-${node}`, `node/${node}`);
  await recordHistory(rig, 'breaker', 'breaker');
  await recordHistory(rig, 'sweep', sweep.workflowId, sweep.runId);

  // What an outage leaves: an event that is not folded, and a signal that is not sent.
  const store = await Store.open({ uri: rig.servers.mongoUri, database: rig.db.databaseName, retention: 0 });
  const check = { agent: 'gpu-health-monitor', checkName: 'Late', generatedTimestamp: stampAt(Date.now()) };
  await store.journal.append([healthEvent({ nodeName: 'unfolded', isFatal: true, ...check })]).next();
  await store.wakes.add(['held'], 'unsent');
  await store.close();

  for (const collection of await rig.db.collections()) {
    const documents = (await collection.find().toArray()).map((document) => BSON.EJSON.stringify(document));
    if (documents.length > 0) files.set(`documents/${collection.collectionName}.json`, `${oneOnEachLine(documents)}\n`);
  }
  const nodes = await rig.kube.list(nodePath());
  const withoutManagers = (key: string, value: unknown) => (key === 'managedFields' ? undefined : value);
  files.set('nodes.json', `${oneOnEachLine(nodes.map((node) => JSON.stringify(node, withoutManagers)))}\n`);
  files.set('recording.json', `${JSON.stringify({ at: new Date(), config: CONFIG }, null, 2)}\n`);
}

const dir = await mkdtemp(join(tmpdir(), 'lazaret-fixtures-'));
const servers = await startServers({ dir });
try {
  const rig = await startRig(CONFIG, { servers, proxy: true });
  await record(rig).finally(rig.close);
} finally {
  await servers.close();
  await rm(dir, { recursive: true, force: true, maxRetries: 3 });
}

for (const [file, text] of files) requireNothingLocal(file, text);
for (const [file, text] of files) {
  await mkdir(dirname(join(folder, file)), { recursive: true });
  await writeFile(join(folder, file), text);
}
console.log(`Wrote ${files.size} files to ${folder}`);
