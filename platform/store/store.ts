import { MongoClient, type Db } from 'mongodb';
import { messageOf } from '../../core/text.js';
import { AbsentNodes } from './absent-nodes.js';
import { Agents } from './agents.js';
import { Audit } from './audit.js';
import { FleetSizes } from './fleet-sizes.js';
import { FleetState } from './fleet-state.js';
import { History } from './history.js';
import { Incidents } from './incidents.js';
import { Journal } from './journal.js';
import { Ledgers } from './ledgers.js';
import { MaintenanceNodes } from './maintenance-nodes.js';
import { Maintenances } from './maintenances.js';
import { NodeTraces } from './node-traces.js';
import { Records } from './records.js';
import { Wakes } from './wakes.js';

export interface StoreSettings {
  uri: string;
  database: string;
  retention: number;
}

/** Everything that Lazaret keeps in MongoDB. */
export class Store {
  readonly db: Db;
  readonly journal: Journal;
  readonly ledgers: Ledgers;
  readonly wakes: Wakes;
  readonly traces: NodeTraces;
  readonly absent: AbsentNodes;
  readonly agents: Agents;
  readonly fleet: FleetState;
  readonly maintenances: Maintenances;
  readonly maintenanceNodes: MaintenanceNodes;
  readonly history: History;
  readonly audit: Audit;
  readonly incidents: Incidents;
  readonly records: Records;
  readonly fleetSizes: FleetSizes;

  private constructor(
    private readonly client: MongoClient,
    private readonly settings: StoreSettings,
  ) {
    const db = client.db(settings.database);
    this.db = db;
    this.history = new History(db, settings.retention);
    this.journal = new Journal(db, settings.retention);
    this.ledgers = new Ledgers(db, this.history);
    this.wakes = new Wakes(this.ledgers.documents);
    this.traces = new NodeTraces(this.ledgers.documents);
    this.absent = new AbsentNodes(this.ledgers.documents);
    this.agents = new Agents(db);
    this.fleet = new FleetState(db);
    this.maintenances = new Maintenances(db, settings.retention);
    this.maintenanceNodes = new MaintenanceNodes(db);
    this.audit = new Audit(db, settings.retention);
    this.incidents = new Incidents(db, this.ledgers.documents);
    this.records = new Records(db, this.ledgers.documents);
    this.fleetSizes = new FleetSizes(db);
  }

  static async open(settings: StoreSettings): Promise<Store> {
    let client: MongoClient | undefined;
    try {
      client = new MongoClient(settings.uri, {
        appName: 'lazaret',
        ignoreUndefined: true,
        // Decisions must see the last write, whatever the URI prefers.
        readPreference: 'primary',
        maxPoolSize: 32,
        serverSelectionTimeoutMS: 5000,
        connectTimeoutMS: 5000,
        socketTimeoutMS: 20_000,
        waitQueueTimeoutMS: 20_000,
      });
      return new Store(await client.connect(), settings);
    } catch (error) {
      await client?.close();
      const where = client ? ` at ${client.options.srvHost ?? client.options.hosts.join(', ')}` : '';
      throw new Error(`cannot reach MongoDB${where} (mongodb.uri or MONGODB_URI): ${messageOf(error)}`, {
        cause: error,
      });
    }
  }

  async createIndexes(): Promise<void> {
    await Promise.all([this.journal.createIndexes(), this.ledgers.createIndexes(), this.history.createIndexes()]);
    await Promise.all([this.maintenances.createIndexes(), this.maintenanceNodes.createIndexes()]);
    await Promise.all([this.audit.createIndexes(), this.records.createIndexes(), this.incidents.createIndexes()]);
  }

  async ping(): Promise<void> {
    await this.client.db(this.settings.database).command({ ping: 1 }, { timeoutMS: 2000 });
  }

  async close(): Promise<void> {
    await this.history.flush();
    await this.client.close();
  }
}
