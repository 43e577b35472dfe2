import { MongoClient, type Collection, type ObjectId } from 'mongodb';
import { ConfigError } from '../../config/errors.js';
import type { TheirStoreSettings } from '../../config/sections/neighbours.js';
import { healthEvent, type IncomingEvent } from '../../core/event.js';
import { nextStamp, stampAt } from '../../core/stamp.js';
import { messageOf } from '../../core/text.js';
import { parseWireEvent } from '../../ingest/parse/wire.js';
import { renewingContext } from './certificates.js';

/** A document of their `HealthEvents` collection. */
export interface TheirEvent {
  _id: ObjectId;
  createdAt?: Date;
  healthevent?: Record<string, unknown>;
  healtheventstatus?: {
    nodequarantined?: string | null;
    userpodsevictionstatus?: { status?: string } | null;
    faultremediated?: unknown;
    lastremediationtimestamp?: { seconds: unknown; nanos?: number } | null;
  };
  /** Our own notes, which their modules ignore. */
  lazaret?: { passedOn?: boolean; cancelled?: boolean };
}

export const QUARANTINE_STATUS = 'healtheventstatus.nodequarantined';

const RECONNECT_MS = 1000;

export interface TheirStore {
  events: Collection<TheirEvent>;
  close(): Promise<void>;
}

/** Connects on first use, so that their outage cannot keep Lazaret from starting. */
export function openTheirStore({ uri, tls, database, collection }: TheirStoreSettings): TheirStore {
  const secureContext = tls && renewingContext(tls);
  const isTheUser = tls?.certFile && !/^[^/]+\/\/[^/]*@|[?&]authMechanism=/i.test(uri);
  try {
    const client = new MongoClient(uri, {
      appName: 'lazaret',
      ...(secureContext && { tls: true, secureContext }),
      ...(isTheUser && { authMechanism: 'MONGODB-X509', authSource: '$external' }),
      // A secondary that lags would hide events from a catch-up.
      readPreference: 'primary',
      maxPoolSize: 4,
      serverSelectionTimeoutMS: 5000,
      connectTimeoutMS: 5000,
      socketTimeoutMS: 120_000,
    });
    return { events: client.db(database).collection(collection), close: keepConnecting(client) };
  } catch (error) {
    throw new ConfigError(`nvsentinel.store.uri: ${messageOf(error)}`);
  }
}

/** The driver gives up for good if its first connection fails. Returns the way to close the client. */
function keepConnecting(client: MongoClient): () => Promise<void> {
  let isOpen = true;
  let timer: NodeJS.Timeout | undefined;
  const tryAgain = (): void => {
    clearTimeout(timer);
    if (isOpen) timer = setTimeout(() => void client.connect().catch(tryAgain), RECONNECT_MS);
  };
  client.on('topologyClosed', tryAgain);
  return () => {
    isOpen = false;
    clearTimeout(timer);
    return client.close();
  };
}

/** Reading a document twice gives the same event, with the document's id, as their other modules expect. */
export function eventIn({ _id, createdAt, healthevent }: TheirEvent): IncomingEvent {
  const event = parseWireEvent(healthevent, 0);
  const arrival = createdAt instanceof Date ? stampAt(createdAt.getTime()) : undefined;
  return { ...event, id: String(_id), inTheirStore: true, generatedTimestamp: event.generatedTimestamp ?? arrival };
}

/** They cancel a fault when a person takes its node back. Kept, it would cordon the node again after the switch. */
export function cancellationOf(fault: IncomingEvent): IncomingEvent {
  const { version, nodeName, agent, componentClass, checkName, errorCode, entitiesImpacted } = fault;
  return healthEvent({
    ...{ version, nodeName, agent, componentClass, checkName, errorCode, entitiesImpacted },
    id: `${fault.id}-cancelled`,
    isHealthy: true,
    message: 'Cancelled in NVSentinel',
    generatedTimestamp: nextStamp(fault.generatedTimestamp ?? stampAt(Date.now())),
  });
}
