/** The schemas of a report and of evidence. docs/reports.md says what each figure counts. */
import { z } from 'zod';
import { time } from './views.js';

const figure = z.number();
const ifKnown = figure.nullable();
const maybe = z.string().optional();
const kind = z.enum(['repair', 'self-clear', 'false-alarm', 'planned']);

const losses = { episodes: figure, failures: figure, repairs: figure, nodeHoursLost: figure, gpuHoursLost: figure };
const spread = z.object({ count: figure, medianSeconds: figure, p90Seconds: figure, meanSeconds: figure }).nullable();
const row = z.object({ name: z.string(), ...losses });

const totals = z.object({
  ...losses,
  ...{ nodes: ifKnown, availability: ifKnown, gpuAvailability: ifKnown, nodeHoursBetweenFailures: ifKnown },
  ...{ carriedOver: figure, open: figure, plannedNodeHours: figure, podsRemoved: figure },
  ...{ returnsToService: figure, quickRelapses: figure },
  ...{ timeToCordon: spread, timeToDrain: spread, timeToRepair: spread },
  kinds: z.record(kind, figure),
});

const cure = z.object({
  ...{ fault: z.string(), action: z.string(), tried: figure, cureRate: ifKnown },
  ...{ stayed: figure, returned: figure, cured: figure, tooEarly: figure },
});

export const reportView = z
  .object({
    ...{ since: time, until: time, countedSince: time.optional(), by: z.string(), curedAfterHours: figure },
    totals,
    rows: z.array(row),
    worstNodes: z.array(row.extend({ fault: z.string() })),
    cures: z.array(cure),
    outOfService: z.object({ unplanned: z.array(figure), planned: z.array(figure) }),
  })
  .meta({ id: 'Report' });

const machine = z.object({
  ...{ serial: maybe, systemUuid: maybe, providerId: maybe, firstEpisode: time, lastEpisode: time },
  nodes: z.array(z.string()),
  labels: z.record(z.string(), z.string()),
});

const reported = z.object({
  ...{ fault: z.string(), gpu: maybe, pci: maybe, isFatal: z.boolean(), count: figure, first: time, last: time },
  messages: z.array(z.object({ at: time, text: z.string() })),
});

const result = z.object({ at: time, result: z.string(), why: maybe });

const episode = z.object({
  ...{ node: z.string(), machine: figure, kind, ticket: maybe, openedAt: time, endedAt: time.optional() },
  faults: z.array(
    z.object({
      fault: z.string(),
      at: time,
      gpu: maybe,
      serial: maybe,
      message: z.string(),
      cameBackAt: time.optional(),
    }),
  ),
  repairs: z.array(result.extend({ action: z.string(), faultStayed: z.boolean() })),
  verifications: z.array(result),
});

export const evidenceView = z
  .object({
    ...{ node: z.string(), since: time, until: time, reportsSince: time.optional(), reportsLeftOut: figure },
    machines: z.array(machine),
    gpus: z.array(z.object({ uuid: maybe, serial: maybe, pci: maybe, chassisSerial: maybe })),
    totals: z.object({ episodes: figure, repairs: figure, hoursOutOfService: figure }),
    reports: z.array(reported),
    episodes: z.array(episode),
  })
  .meta({ id: 'Evidence' });
