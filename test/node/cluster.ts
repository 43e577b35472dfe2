import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { parse } from 'yaml';
import { isReady } from '../../core/kubernetes.js';
import { startServers } from '../../tools/sandbox/servers/index.js';
import { startRig } from '../support/rig.js';
import { startBmc } from './bmc.js';
import { API_SERVER, NODE, startGuest } from './guest.js';
import { findGuestImage } from './image.js';
import { startKubeletTunnel } from './kubelet-tunnel.js';

export const PATIENCE = { timeout: 600_000, interval: 500 };

/** A control plane with one real node that is Ready, and nothing simulated. The test starts `serve`. */
export async function startRealCluster(onClose: (cleanup: () => unknown) => void, archive?: string) {
  // A test worker outlives a runner that is killed, and would keep the guest running.
  process.once('disconnect', () => process.kill(process.pid));
  const image = await findGuestImage(console.error);
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-node-'));
  onClose(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));

  const tunnel = await startKubeletTunnel(dir);
  onClose(tunnel.close);
  const servers = await startServers({ dir, realNodes: true, apiServerFlags: tunnel.apiServerFlags });
  onClose(servers.close);
  // It deletes every Node, so it comes before the guest.
  const rig = await startRig({}, { servers, simulate: false, serve: false });
  onClose(rig.close);
  // The sandbox's API server publishes no address, since its own is on loopback.
  await rig.kube.create('/apis/discovery.k8s.io/v1/namespaces/default/endpointslices', {
    metadata: { name: 'from-guest', labels: { 'kubernetes.io/service-name': 'kubernetes' } },
    addressType: 'IPv4',
    endpoints: [{ addresses: [API_SERVER.host] }],
    ports: [{ name: 'https', port: API_SERVER.port }],
  });
  const { listen } = parse(await readFile(rig.configFile, 'utf8'));
  const guest = await startGuest(image, servers, { kubeletPort: tunnel.port, ingest: listen.http, archive });
  onClose(guest.close);
  const bmc = await startBmc(guest, dir);
  onClose(bmc.close);

  const joined = vi
    .waitUntil(() => rig.node(NODE).then(isReady, () => false), PATIENCE)
    .catch(() => {
      throw new Error(`the guest did not get Ready. Its console:\n${guest.consoleLines().slice(-40).join('\n')}`);
    });
  await Promise.race([joined, guest.crashed()]);
  return { rig, guest, bmc };
}
