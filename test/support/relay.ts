import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';

/** A port of the test's own that leads to another on loopback. With no target, or once cut, it hangs up on everyone. */
export async function startRelay(targetPort?: number) {
  const sockets = new Set<Socket>();
  let target = targetPort;
  const server = createServer((client) => {
    if (target === undefined) return void client.on('error', () => undefined).destroy();
    const upstream = connect(target, LOOPBACK);
    client.pipe(upstream).pipe(client);
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => undefined);
      socket.on('close', () => [client, upstream].forEach((end) => sockets.delete(end.destroy())));
    }
  });
  await once(server.listen(0, LOOPBACK), 'listening');

  function cut() {
    target = undefined;
    for (const socket of sockets) socket.destroy();
  }
  return {
    address: `${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    cut,
    mend: () => void (target = targetPort),
    close() {
      cut();
      server.close();
    },
  };
}
