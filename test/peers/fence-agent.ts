import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';
import type { Rig } from '../support/rig.js';

export const FENCE_AGENT = 'fence_simulated';
const POLL_MS = 100;

/** Writes an agent that takes `--plug=NODE` and `--action`, and works the sandbox's machines. Returns its folder. */
export async function startFenceAgent(rig: Rig, dir: string) {
  async function fence(parameters: URLSearchParams, isWanted: () => boolean) {
    const node = await rig.node(parameters.get('--plug') ?? '');
    if (parameters.get('--action') === 'off')
      return void (await rig.setCondition(node.metadata.name, 'Ready', 'Unknown'));
    const operation = rig.cloud.signal('reboot', node);
    while (isWanted() && !rig.cloud.isReady(operation, node)) await sleep(POLL_MS);
  }

  const server = createServer((call, reply) => {
    fence(new URLSearchParams(call.url?.slice(1)), () => !reply.destroyed).then(
      () => reply.end(),
      () => reply.writeHead(500).end(),
    );
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?`;

  const folder = join(dir, 'agents');
  const script = `fetch('${url}' + process.argv.slice(2).join('&')).then(({ ok }) => process.exit(ok ? 0 : 1));`;
  await mkdir(folder);
  await writeFile(join(folder, FENCE_AGENT), `#!${process.execPath}\n${script}\n`, { mode: 0o755 });
  return { folder, close: () => server.close().closeAllConnections() };
}
