import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach } from 'vitest';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { loopbackCertificate } from '../../tools/sandbox/cluster/certificate.js';
import { installDefinition } from '../../tools/sandbox/cluster/kinds.js';
import {
  answersOk,
  LOOPBACK,
  startServers,
  supervise,
  untilReady,
  type ServersOptions,
  type Supervised,
} from '../../tools/sandbox/servers/index.js';
import { installAccounts } from '../support/chart.js';
import type { Config } from '../support/lazaret.js';
import { startRig, type RigOptions } from '../support/rig.js';
import { checkFolder, definitionsOf, type PeerName } from './folder.js';
import { refuseOpenNetwork } from './isolation.js';

/** The janitor and the remediator both insist on this port, so the files take turns. */
export const WEBHOOK_URL = `https://${LOOPBACK}:9443`;
const HEALTH_URL = `http://${LOOPBACK}:8081/readyz`;
const LOG_TAIL_LINES = 20;

export type Stage = Awaited<ReturnType<typeof startStage>>;

interface StageOptions extends Pick<RigOptions, 'without' | 'monitorSends'> {
  /** The chart's `rbac` values, where the rig's own do not cover the peer. */
  rbac?: object;
}

const cleanups: (() => unknown)[] = [];
let latest: Supervised | undefined;
const others: Pick<Supervised, 'logs'>[] = [];

afterEach(({ task }) => {
  if (task.result?.state !== 'fail') return;
  for (const source of [latest ?? [], others].flat()) console.error(source.logs(LOG_TAIL_LINES));
});
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Servers of the file's own, which have the peer's real definitions, and Lazaret on them. All end with the file. */
export async function startStage(peer: PeerName, config: Config, options?: StageOptions) {
  return (await prepareStage([peer])).startRig(config, options);
}

/** The servers alone, for a config that depends on them. */
export async function prepareStage(peers: PeerName[], options?: Pick<ServersOptions, 'replicaSet'>) {
  refuseOpenNetwork();
  checkFolder(peers);
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-peers-'));
  onClose(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  const servers = await startServers({ dir, ...options });
  onClose(servers.close);

  const kube = openKube(servers.kubeconfig);
  onClose(() => kube.close());
  for (const definition of peers.flatMap(definitionsOf)) await installDefinition(kube, definition);

  async function run(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
    const child = supervise(program, args, {
      logFile: join(dir, 'peer.log'),
      env: { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, KUBECONFIG: servers.kubeconfig, ...env },
      cwd: dir,
    });
    latest = child;
    onClose(() => child.kill());
    await untilReady(program, child, () => answersOk(HEALTH_URL));
    return child;
  }

  return {
    servers,
    onClose,
    showOnFailure: (source: Pick<Supervised, 'logs'>) => others.push(source),
    async startRig(config: Config, { rbac, ...rigOptions }: StageOptions = {}) {
      // The rig keeps the roles that it finds.
      if (rbac) await installAccounts(kube, 'lazaret-default', 'default', { rbac });
      const rig = await startRig(config, { servers, ...rigOptions });
      onClose(rig.close);
      return { rig, dir, run, cert: await writeWebhookCertificate(dir), onClose };
    },
  };
}

function onClose(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Into the place under TMPDIR where a controller looks for it by default. */
async function writeWebhookCertificate(dir: string) {
  const { cert, key } = await loopbackCertificate();
  const folder = join(dir, 'k8s-webhook-server/serving-certs');
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'tls.crt'), cert);
  await writeFile(join(folder, 'tls.key'), key, { mode: 0o600 });
  return cert;
}
