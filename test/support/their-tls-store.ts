/** NVSentinel's MongoDB as its chart sets it up: TLS only, and one user, who is known by a client certificate. */
import { mkdir, mkdtemp, rename, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { generate } from 'selfsigned';
import type { TheirEvent } from '../../nvsentinel/store/their-store.js';
import { mongodSpec } from '../../tools/sandbox/servers/mongodb.js';
import { freePort, LOOPBACK, type Endpoints } from '../../tools/sandbox/servers/index.js';
import { Server } from '../../tools/sandbox/servers/server.js';
import { until } from './until.js';

type Pair = { cert: string; key: string };

const DAY_MS = 86_400_000;
const [DNS_NAME, IP_ADDRESS] = [2, 7] as const;
const USER = 'C=US,ST=California,L=SantaClara,O=Nvidia,OU=DGXC,CN=mongo-user-client';

async function issue(subject: string, days: number, more: object): Promise<Pair> {
  const names = subject.split(',').map((part) => ({ shortName: part.split('=')[0], value: part.split('=')[1] ?? '' }));
  const validity = {
    notBeforeDate: new Date(Date.now() - 30 * DAY_MS),
    notAfterDate: new Date(Date.now() + days * DAY_MS),
  };
  const { cert, private: key } = await generate(names, { keyType: 'ec', algorithm: 'sha256', ...validity, ...more });
  return { cert, key };
}

export const makeAuthority = (name: string) =>
  issue(`CN=${name}`, 3650, { extensions: [{ name: 'basicConstraints', cA: true }] });

export const issueClient = (ca: Pair, { days = 365, subject = USER } = {}) =>
  issue(subject, days, { ca, extensions: [{ name: 'basicConstraints', cA: false }] });

/** As the kubelet writes a Secret: each version in a folder of its own, behind one link. */
export async function mountSecret(dir: string, { cert, key }: Pair, ca: Pair) {
  const isNew = await mkdir(dir, { recursive: true });
  const version = await mkdtemp(join(dir, '..version'));
  for (const [name, content] of Object.entries({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca.cert })) {
    await writeFile(join(version, name), content);
    if (isNew) await symlink(join('..data', name), join(dir, name));
  }
  await symlink(version, join(dir, '..data_tmp'));
  await rename(join(dir, '..data_tmp'), join(dir, '..data'));
}

export async function startTheirTlsStore({ programs }: Endpoints, dir: string) {
  const [port, ca] = [await freePort(), await makeAuthority('mongo-root-ca')];
  const services = ['mongodb-headless', 'mongodb-rs0'].map((name) => `${name}.nvsentinel.svc.cluster.local`);
  const altNames = [...services.map((value) => ({ type: DNS_NAME, value })), { type: IP_ADDRESS, ip: LOOPBACK }];
  const own = await issue('CN=nvsentinel-mongo-0', 365, { ca, extensions: [{ name: 'subjectAltName', altNames }] });
  const spec = await mongodSpec(dir, port, true);
  await mkdir(join(dir, 'logs'), { recursive: true });
  const files = { tlsCertificateKeyFile: `${own.cert}\n${own.key}`, tlsCAFile: ca.cert, keyFile: 'replicasetkey' };
  for (const [flag, content] of Object.entries(files)) {
    await writeFile(join(dir, flag), content, { mode: 0o600 });
    spec.flags.push(`${flag}=${join(dir, flag)}`);
  }
  spec.flags.push('tlsMode=requireTLS', 'setParameter=authenticationMechanisms=MONGODB-X509,SCRAM-SHA-256');
  const server = new Server(spec, programs, dir);
  await server.start();

  const host = `${LOOPBACK}:${port}`;
  const options = { ...(await issueClient(ca)), ca: ca.cert, tls: true, directConnection: true };
  const first = await MongoClient.connect(`mongodb://${host}`, options);
  await first.db('admin').command({ replSetInitiate: { _id: 'rs0', members: [{ _id: 0, host }] } });
  await until('a primary', async () => (await first.db('admin').command({ hello: 1 })).isWritablePrimary);
  const roles = [{ role: 'readWrite', db: 'HealthEventsDatabase' }];
  await first.db('admin').command({ createUser: 'root', pwd: 'root', roles: ['root'] });
  const root = await MongoClient.connect(`mongodb://root:root@${host}`, options);
  await root.db('$external').command({ createUser: USER.split(',').reverse().join(','), roles });
  await Promise.all([first.close(), root.close()]);
  const client = new MongoClient(`mongodb://${host}/?authMechanism=MONGODB-X509`, options);

  return {
    port,
    ca,
    events: client.db('HealthEventsDatabase').collection<TheirEvent>('HealthEvents'),
    async restart() {
      await server.kill();
      await server.start();
    },
    async close() {
      await client.close();
      await server.kill();
    },
  };
}
