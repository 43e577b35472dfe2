/** Other systems that Lazaret follows. */
import { z } from 'zod';
import { choice, duration, flag, section, text } from '../fields.js';
import { databaseName, mongoUri } from './connections.js';

export const nvsentinel = section({
  store: section({
    uri: mongoUri.describe('The connection string of its replica set.'),
    tls: section({
      certFile: text.optional().describe('The client certificate, in PEM. It names the user, unless the URI does.'),
      keyFile: text.optional().describe('Its private key, in PEM.'),
      caFile: text.optional().describe("The authority of MongoDB's certificates, if it is no public one."),
    })
      .refine(({ certFile, keyFile }) => !certFile === !keyFile, 'needs both certFile and keyFile, or neither')
      .optional()
      .describe('Turns TLS on. The files are read again for each connection.'),
    database: databaseName.prefault('HealthEventsDatabase').describe('The name of the database.'),
    collection: text.prefault('HealthEvents').describe('The name of the collection.'),
    writeStatus: flag.prefault(false).describe('Whether healtheventstatus is written, which its other modules act on.'),
  })
    .optional()
    .describe("Takes in every event that is added to NVSentinel's MongoDB."),
  metrics: flag.prefault(false).describe("Whether /metrics also has the metrics of NVSentinel's three modules."),
});

export type TheirStoreSettings = NonNullable<z.output<typeof nvsentinel>['store']>;

/** Karpenter has no API that tells them. These are its AWS provider's. */
const AWS_TOLERATIONS = [
  { type: 'Ready', status: 'Unknown', for: '30m' },
  { type: 'AcceleratedHardwareReady', status: 'False', for: '10m' },
  ...['Ready', 'KernelReady', 'ContainerRuntimeReady', 'NetworkingReady', 'StorageReady'].map((type) => ({
    type,
    status: 'False',
    for: '30m',
  })),
];

const toleration = section({
  type: text.describe('The type of a Node condition.'),
  status: choice(['True', 'False', 'Unknown']).describe('The status that Karpenter takes for a fault.'),
  for: duration.describe('How long it waits before it deletes the node.'),
});

export const karpenter = section({
  repairTolerations: z
    .array(toleration)
    .prefault(AWS_TOLERATIONS)
    .describe("When Karpenter's own node repair deletes a node; [] if it is off. Only status and doctor read this."),
});
