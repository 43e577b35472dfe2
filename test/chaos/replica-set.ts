import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient, type Document } from 'mongodb';
import { freePort, LOOPBACK, type Servers } from '../../tools/sandbox/servers/index.js';
import { mongodSpec, REPLICA_SET } from '../../tools/sandbox/servers/mongodb.js';
import { Server } from '../../tools/sandbox/servers/server.js';
import { eventually } from './patience.js';
import { TcpProxy } from './tcp-proxy.js';

const MEMBERS = ['a', 'b', 'c'];
/** The sandbox's is so small that a few of the largest batches leave MongoDB stalled for minutes. */
const CACHE_GB = 2;
const SETTINGS = { electionTimeoutMillis: 3000, heartbeatIntervalMillis: 500 };

interface Member {
  server: Server;
  port: number;
  /** Drivers go to the addresses that the set itself gives, so these are the proxy's. */
  host: string;
}

/** Three members of MongoDB, any of which can become the primary. */
export class ReplicaSet {
  readonly uri: string;

  private constructor(
    private readonly members: Member[],
    /** It troubles Lazaret's connections, and not those among the members. */
    readonly link: TcpProxy,
  ) {
    this.uri = `mongodb://${members.map(({ host }) => host).join()}/?replicaSet=${REPLICA_SET}`;
  }

  static async start({ dir, programs }: Servers) {
    const link = new TcpProxy('lazaret');
    const members = MEMBERS.map(async (name): Promise<Member> => {
      const [home, port] = [join(dir, `member-${name}`), await freePort()];
      await mkdir(join(home, 'logs'), { recursive: true });
      const server = new Server(await mongodSpec(home, port, true, CACHE_GB), programs, home);
      return { server, port, host: await link.forwardTo(port) };
    });
    const set = new ReplicaSet(await Promise.all(members), link);
    await set.restartAll();
    const hosts = set.members.map(({ host }, _id) => ({ _id, host }));
    await ask(set.members[0]!, { replSetInitiate: { _id: REPLICA_SET, members: hosts, settings: SETTINGS } });
    await set.primary();
    return set;
  }

  async stepDown() {
    const primary = await this.primary();
    await ask(primary, { replSetStepDown: 5, force: true, secondaryCatchUpPeriodSecs: 0 });
    await this.primary();
  }

  /** Writes that no other member has are rolled back when it returns. */
  async killPrimary() {
    const { server } = await this.primary();
    await server.kill();
    await this.primary();
    await server.start();
  }

  /** When it goes on, it still takes itself for the primary, and answers what has queued up from old data. */
  async freezePrimary(afterElectionMs: number) {
    const primary = await this.primary();
    const pid = Number((await ask(primary, { serverStatus: 1 })).pid);
    process.kill(pid, 'SIGSTOP');
    try {
      await this.primary(this.members.filter((member) => member !== primary));
      await sleep(afterElectionMs);
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  }

  async killAll() {
    await Promise.all(this.members.map(({ server }) => server.kill()));
  }

  async restartAll() {
    await this.killAll();
    await Promise.all(this.members.map(({ server }) => server.start()));
  }

  async close() {
    await this.killAll();
    this.link.close();
  }

  private primary(among = this.members) {
    const isPrimary = async (member: Member) => (await ask(member, { hello: 1 }).catch(() => null))?.isWritablePrimary;
    return eventually('a primary', async () => {
      const answers = await Promise.all(among.map(isPrimary));
      return among.find((_member, index) => answers[index]);
    });
  }
}

async function ask({ port }: Member, command: Document) {
  const options = { directConnection: true, serverSelectionTimeoutMS: 2000 };
  const client = await MongoClient.connect(`mongodb://${LOOPBACK}:${port}`, options);
  return client
    .db('admin')
    .command(command)
    .finally(() => client.close());
}
