import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { networkInterfaces, tmpdir } from 'node:os';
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
  type Supervised,
} from '../../tools/sandbox/servers/index.js';
import { installAccounts } from '../support/chart.js';
import type { Config } from '../support/lazaret.js';
import { startRig, type RigOptions } from '../support/rig.js';
import { checkFolder, definitionsOf, type PeerName } from './folder.js';

/** The janitor and the remediator both insist on this port, so the files take turns. */
export const WEBHOOK_URL = `https://${LOOPBACK}:9443`;
const HEALTH_URL = `http://${LOOPBACK}:8081/readyz`;
const LOG_TAIL_LINES = 20;

export type Stage = Awaited<ReturnType<typeof startStage>>;

interface StageOptions extends Pick<RigOptions, 'without'> {
  /** The chart's `rbac` values, where the rig's own do not cover the peer. */
  rbac?: object;
}

const cleanups: (() => unknown)[] = [];
let latest: Supervised | undefined;

afterEach(({ task }) => {
  if (task.result?.state === 'fail' && latest) console.error(latest.logs(LOG_TAIL_LINES));
});
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Servers of the file's own, which have the peer's real definitions, and Lazaret on them. All end with the file. */
export async function startStage(peer: PeerName, config: Config, { without, rbac }: StageOptions = {}) {
  refuseOpenNetwork();
  checkFolder([peer]);
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-peers-'));
  cleanups.push(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  const servers = await startServers({ dir });
  cleanups.push(servers.close);

  const kube = openKube(servers.kubeconfig);
  cleanups.push(() => kube.close());
  for (const definition of definitionsOf(peer)) await installDefinition(kube, definition);
  // The rig keeps the roles that it finds.
  if (rbac) await installAccounts(kube, 'lazaret-default', 'default', { rbac });
  const rig = await startRig(config, { servers, without });
  cleanups.push(rig.close);

  async function run(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
    const child = supervise(program, args, {
      logFile: join(dir, `${peer}.log`),
      env: { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, KUBECONFIG: servers.kubeconfig, ...env },
      cwd: dir,
    });
    latest = child;
    cleanups.push(() => child.kill());
    await untilReady(peer, child, () => answersOk(HEALTH_URL));
    return child;
  }

  return {
    rig,
    dir,
    run,
    cert: await writeWebhookCertificate(dir),
    onClose: (cleanup: () => unknown) => cleanups.push(cleanup),
  };
}

function refuseOpenNetwork() {
  const open = Object.entries(networkInterfaces()).filter(([, addresses]) =>
    addresses?.some(({ internal }) => !internal),
  );
  if (open.length === 0) return;
  const names = open.map(([name]) => name).join(', ');
  throw new Error(`The real programs listen on every interface, which here includes ${names}. Use npm run test:peers.`);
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
