/** NVSentinel as Lazaret meets it: a MongoDB replica set, and what its modules write on Nodes. */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Long, MongoClient, ObjectId } from 'mongodb';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { splitStamp } from '../../core/stamp.js';
import type { TheirEvent } from '../../nvsentinel/store/their-store.js';
import type { SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { freePort, LOOPBACK, supervise, untilReady, type Endpoints } from '../../tools/sandbox/servers/index.js';
import { until } from './until.js';
import { uniqueName } from './workloads.js';

export type TheirDatabase = Awaited<ReturnType<typeof startTheirDatabase>>;

/** A replica set of one, with the smallest oplog that there can be. */
export async function startTheirDatabase({ dir, programs }: Endpoints) {
  const data = join(dir, uniqueName('nvsentinel'));
  const host = `${LOOPBACK}:${await freePort()}`;
  await mkdir(data);
  const flags = [
    `dbpath=${data}`,
    `bind_ip=${LOOPBACK}`,
    `port=${host.split(':')[1]}`,
    'nounixsocket',
    'replSet=rs0',
    'oplogSize=1',
    // The oplog is cut only up to the last checkpoint.
    'syncdelay=1',
    'wiredTigerCacheSizeGB=0.25',
  ];
  const server = supervise(
    programs.mongod,
    flags.map((flag) => `--${flag}`),
    { logFile: `${data}.log`, cwd: data, env: process.env },
  );
  await untilReady('mongod', server, async () => /waiting for connections/i.test(server.logs()));
  const client = await MongoClient.connect(`mongodb://${host}/?directConnection=true`);
  const admin = client.db('admin');
  await admin.command({ replSetInitiate: { _id: 'rs0', members: [{ _id: 0, host }] } });
  await until('a primary', async () => (await admin.command({ hello: 1 })).isWritablePrimary);
  const events = client.db('HealthEventsDatabase').collection<TheirEvent>('HealthEvents');

  return {
    uri: `mongodb://${host}/?replicaSet=rs0`,
    client,
    events,
    /** Adds an event as their connector does, and returns its id. */
    async insert(event: SandboxEvent, fields: object = {}) {
      const { insertedId } = await events.insertOne({ ...theirDocument(event), ...fields });
      return insertedId;
    },
    statusOf: async (_id: ObjectId) => (await events.findOne({ _id }))?.healtheventstatus,
    async close() {
      await client.close();
      await server.kill();
    },
  };
}

/** An event as Go writes it in JSON: enums as numbers, and the stamp in two parts. */
function onTheWire({ recommendedAction, generatedTimestamp, ...event }: SandboxEvent) {
  return {
    ...event,
    recommendedAction: RECOMMENDED_ACTIONS[recommendedAction as 'NONE'],
    generatedTimestamp: generatedTimestamp ? splitStamp(generatedTimestamp) : null,
  };
}

export function theirDocument(event: SandboxEvent) {
  const { generatedTimestamp: stamp, ...fields } = onTheWire(event);
  const unset = {
    errorcode: null,
    metadata: null,
    quarantineoverrides: null,
    drainoverrides: null,
    processingstrategy: 1,
  };
  const lowered = JSON.parse(JSON.stringify(fields).replace(/"\w+":/g, (key) => key.toLowerCase()));
  return {
    _id: new ObjectId(),
    createdAt: new Date(),
    healthevent: {
      ...unset,
      ...lowered,
      generatedtimestamp: stamp && { ...stamp, seconds: Long.fromNumber(stamp.seconds) },
    },
    healtheventstatus: {
      nodequarantined: '',
      userpodsevictionstatus: { status: '', message: '' },
      faultremediated: null,
    },
  };
}

/** The merge patch by which their modules quarantine a node for a fault. */
export function theirQuarantine(fault: SandboxEvent, annotations: object = {}) {
  return {
    metadata: {
      labels: {
        'k8saas.nvidia.com/cordon-by': 'NVSentinel',
        'k8saas.nvidia.com/cordon-reason': 'GPU-fault',
        'k8saas.nvidia.com/cordon-timestamp': '2026-01-02T03-04-05Z',
        'dgxc.nvidia.com/nvsentinel-state': 'quarantined',
      },
      annotations: {
        quarantineHealthEvent: JSON.stringify([onTheWire(fault)]),
        quarantineHealthEventIsCordoned: 'True',
        ...annotations,
      },
    },
    spec: { unschedulable: true },
  };
}

export function theirRepairNote(group: object) {
  return { latestFaultRemediationState: JSON.stringify({ equivalenceGroups: { restart: group } }) };
}
