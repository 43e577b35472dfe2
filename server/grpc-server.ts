import { Server, ServerCredentials } from '@grpc/grpc-js';
import { HealthImplementation } from 'grpc-health-check';
import { once } from 'node:events';
import { lstat, unlink } from 'node:fs/promises';
import net from 'node:net';
import tls from 'node:tls';
import type { Address, UnixSocket } from '../config/sections/connections.js';
import { messageOf } from '../core/text.js';
import type { Authenticator } from './auth/authenticator.js';
import type { Certificate } from './auth/certificate.js';
import { BACKLOG } from './connection-limit.js';
import { door } from './events/grpc-door.js';
import { SERVICE, serveEvents } from './events/grpc.js';
import type { Intake } from './events/intake.js';

const OPTIONS = {
  'grpc.max_receive_message_length': 4 * 2 ** 20,
  'grpc.max_concurrent_streams': 100,
  // The monitors of a node that lost power never close their connections.
  'grpc.keepalive_time_ms': 60_000,
  'grpc.enable_channelz': 0,
};
const SHUTDOWN_GRACE_MS = 3000;

/** gRPC on one address. The listener is our own, since gRPC's has no stable way to change its certificate. */
export class GrpcServer {
  private readonly server: Server;
  private readonly health = new HealthImplementation();
  readonly listener: net.Server;

  constructor(
    private readonly address: Address | UnixSocket,
    intake: Intake,
    authenticator: Authenticator,
    certificate: Certificate | undefined,
  ) {
    const onSocket = 'path' in address;
    const interceptors = [door(intake, (token, address) => authenticator.identify(token, { onSocket, address }))];
    this.server = new Server({ ...OPTIONS, interceptors });
    serveEvents(this.server, intake);
    this.health.addToServer(this.server);
    this.setReady(true);

    const injector = this.server.createConnectionInjector(ServerCredentials.createInsecure());
    const accept = (socket: net.Socket): void => injector.injectConnection(socket);
    if (certificate && !onSocket) {
      const secure = tls.createServer({ ...certificate.pair, ALPNProtocols: ['h2'] }, accept);
      certificate.keepCurrent(secure);
      this.listener = secure;
    } else {
      this.listener = net.createServer(accept);
    }
  }

  async listen(): Promise<void> {
    const { address } = this;
    const onSocket = 'path' in address;
    try {
      if (onSocket) await removeIfStale(address.path);
      // Monitors run as any user. The socket's folder decides who can reach it.
      await once(this.listener.listen({ ...address, backlog: BACKLOG, writableAll: onSocket }), 'listening');
    } catch (error) {
      const where = onSocket ? `the socket ${address.path}` : `${address.host}:${address.port} (listen.grpc)`;
      throw new Error(`cannot listen on ${where}: ${messageOf(error)}`, { cause: error });
    }
  }

  setReady(ready: boolean): void {
    for (const service of ['', SERVICE]) this.health.setStatus(service, ready ? 'SERVING' : 'NOT_SERVING');
  }

  /** Lets calls finish. A watch on the health service never would. */
  async close(): Promise<void> {
    this.setReady(false);
    this.listener.close();
    await new Promise((resolve) => {
      this.server.tryShutdown(resolve);
      setTimeout(resolve, SHUTDOWN_GRACE_MS).unref();
    });
    this.server.forceShutdown();
  }
}

/** A crash leaves the socket's file behind. One that answers may be NVSentinel's connector, and stays. */
async function removeIfStale(path: string): Promise<void> {
  if (!(await lstat(path).catch(() => undefined))?.isSocket()) return;
  const probe = net.connect(path);
  try {
    await once(probe, 'connect');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ECONNREFUSED') await unlink(path);
  } finally {
    probe.destroy();
  }
}
