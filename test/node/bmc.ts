import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isSigned } from '../../tools/sandbox/cluster/webhook-signature.js';
import { freePort, LOOPBACK } from '../../tools/sandbox/servers/index.js';
import type { Guest } from './guest.js';

export type Bmc = Awaited<ReturnType<typeof startBmc>>;

/** A gateway to the guest's power button. Like a real BMC, it reports success long before the machine is back. */
export async function startBmc(guest: Guest, dir: string) {
  const secret = randomUUID();
  const secretFile = join(dir, 'bmc-secret');
  await writeFile(secretFile, secret, { mode: 0o600 });

  const stateOf = new Map<string, string>();
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!isSigned(secret, request.headers, body)) return void response.writeHead(401).end();
    const { type, id } = JSON.parse(body);
    if (type === 'request' && !stateOf.has(id)) {
      stateOf.set(id, 'running');
      await guest.powerCycle();
      stateOf.set(id, 'succeeded');
    }
    response.setHeader('Content-Type', 'application/json');
    response.end(JSON.stringify({ state: stateOf.get(id) ?? 'unknown' }));
  });
  const port = await freePort();
  await once(server.listen(port, LOOPBACK), 'listening');

  return {
    action: { provider: 'webhook', effect: 'reboot', url: `http://${LOOPBACK}:${port}/`, secretFile },
    powerCycles: () => stateOf.size,
    close: () => server.close().closeAllConnections(),
  };
}
