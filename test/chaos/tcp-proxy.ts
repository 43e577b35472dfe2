import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';

interface Link {
  client: Socket;
  /** Whether the last request opened a Kubernetes watch. */
  watching: boolean;
  stalled: boolean;
}

/** Stands between `serve` and servers on loopback. Requests always arrive; replies may not. */
export class TcpProxy {
  /** The most connections that were open at once. */
  peak = 0;
  /** How many replies were dropped or delayed. */
  spoilt = 0;
  private readonly links = new Set<Link>();
  private readonly servers: Server[] = [];
  private trouble?: 'drop' | { delayMs: number };

  /** With `clientName`, only connections whose first bytes hold that name are troubled. */
  constructor(private readonly clientName = '') {}

  static async start(targetPort: number) {
    const proxy = new TcpProxy();
    await proxy.forwardTo(targetPort);
    return proxy;
  }

  /** Returns the address that leads there. */
  async forwardTo(targetPort: number) {
    const server = createServer({ noDelay: true }, (client) => this.accept(client, targetPort));
    this.servers.push(server);
    await once(server.listen(0, LOOPBACK), 'listening');
    return addressOf(server);
  }

  get address() {
    return this.servers.map(addressOf).join();
  }

  /** For a while, closes each connection in place of a reply, or holds replies back. Returns how many it met. */
  async spoilReplies(trouble: NonNullable<TcpProxy['trouble']>, milliseconds: number) {
    const before = this.spoilt;
    this.trouble = trouble;
    await sleep(milliseconds);
    this.trouble = undefined;
    return this.spoilt - before;
  }

  /** The open watches stay open and never deliver again. */
  stallWatches() {
    const watches = this.liveWatches();
    for (const link of watches) link.stalled = true;
    return watches.length;
  }

  /** The open connections stay open and never deliver again. */
  stallAll() {
    for (const link of this.links) link.stalled = true;
  }

  cutWatches() {
    for (const { client } of this.liveWatches()) client.destroy();
  }

  close() {
    for (const server of this.servers) server.close();
    for (const { client } of this.links) client.destroy();
  }

  private liveWatches() {
    return [...this.links].filter(({ watching, stalled }) => watching && !stalled);
  }

  private accept(client: Socket, port: number) {
    const upstream = connect({ port, host: LOOPBACK, noDelay: true });
    const link: Link = { client, watching: false, stalled: false };
    this.links.add(link);
    this.peak = Math.max(this.peak, this.links.size);

    let replies: Promise<unknown> = Promise.resolve();
    const inOrder = (step: () => unknown) => (replies = replies.then(() => link.stalled || step()));
    let isSpared = false;
    client.once('data', (chunk) => (isSpared = !chunk.includes(this.clientName)));
    client.on('data', (chunk) => {
      link.watching = chunk.includes('watch=true');
      upstream.write(chunk);
    });
    upstream.on('data', (chunk) => {
      const trouble = isSpared ? undefined : this.trouble;
      if (trouble) this.spoilt++;
      if (trouble === 'drop') return void client.destroy();
      const due = trouble && sleep(trouble.delayMs);
      inOrder(async () => {
        await due;
        client.write(chunk);
      });
    });
    upstream.on('close', () => inOrder(() => client.end()));
    client.on('close', () => {
      this.links.delete(link);
      upstream.end();
    });
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
  }
}

function addressOf(server: Server) {
  return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}
