import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';

interface Link {
  client: Socket;
  /** Whether the last request opened a Kubernetes watch. */
  watching: boolean;
  stalled: boolean;
}

/** Stands between `serve` and one server on loopback. Requests always arrive; replies may not. */
export class TcpProxy {
  /** The most connections that were open at once. */
  peak = 0;
  /** How many replies were dropped or delayed. */
  spoilt = 0;
  private readonly links = new Set<Link>();
  private readonly server = createServer({ noDelay: true }, (client) => this.accept(client));
  private trouble?: 'drop' | { delayMs: number };

  private constructor(private readonly targetPort: number) {}

  static async start(targetPort: number) {
    const proxy = new TcpProxy(targetPort);
    await once(proxy.server.listen(0, LOOPBACK), 'listening');
    return proxy;
  }

  get address() {
    return `${LOOPBACK}:${(this.server.address() as AddressInfo).port}`;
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
    this.server.close();
    for (const { client } of this.links) client.destroy();
  }

  private liveWatches() {
    return [...this.links].filter(({ watching, stalled }) => watching && !stalled);
  }

  private accept(client: Socket) {
    const upstream = connect({ port: this.targetPort, host: LOOPBACK, noDelay: true });
    const link: Link = { client, watching: false, stalled: false };
    this.links.add(link);
    this.peak = Math.max(this.peak, this.links.size);

    let replies: Promise<unknown> = Promise.resolve();
    const inOrder = (step: () => unknown) => (replies = replies.then(() => link.stalled || step()));
    client.on('data', (chunk) => {
      link.watching = chunk.includes('watch=true');
      upstream.write(chunk);
    });
    upstream.on('data', (chunk) => {
      const { trouble } = this;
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
