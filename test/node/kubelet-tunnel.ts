import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { stringify } from 'yaml';
import { freePort, LOOPBACK } from '../../tools/sandbox/servers/index.js';

/**
 * For a pod's log, the API server dials the node's address, which exists only inside QEMU.
 * With these flags it asks this proxy instead, which leads every call to `port` on loopback.
 */
export async function startKubeletTunnel(dir: string) {
  const port = await freePort();
  const udsName = join(dir, 'tunnel.sock');
  const proxy = createServer().on('connect', (_request, caller) => {
    caller.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(caller, connect(port, LOOPBACK), caller, () => caller.destroy());
  });
  await once(proxy.listen(udsName), 'listening');

  const configFile = join(dir, 'egress.yaml');
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } };
  const config = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection }],
  };
  await writeFile(configFile, stringify(config));
  return { port, apiServerFlags: [`egress-selector-config-file=${configFile}`], close: () => proxy.close() };
}
