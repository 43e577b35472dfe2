/** Schemas of what several operations answer with. An `id` names one in the OpenAPI document. */
import { z } from 'zod';
import { PHASES } from '../../core/phases.js';

export const time = z.iso.datetime();
export const epochMs = z.number().describe('Milliseconds since 1970.');
export const phase = z.enum(PHASES);
export const nodePhase = z.enum([...PHASES, 'healthy']);
export const outcome = z.string().describe('How an episode ended, such as released.');

const faultView = z
  .object({
    summary: z.string(),
    agent: z.string(),
    componentClass: z.string(),
    checkName: z.string(),
    errorCode: z.array(z.string()),
    entitiesImpacted: z.array(z.object({ entityType: z.string(), entityValue: z.string() })),
    isFatal: z.boolean(),
    recommendedAction: z.string(),
    message: z.string(),
    firstSeen: time,
    lastSeen: time,
    evidence: z.object({ agent: z.string(), checkName: z.string() }).optional().describe("For a pattern's fault."),
    silencedBy: z.string().optional().describe('The ID of a silence that keeps it from counting.'),
  })
  .meta({ id: 'Fault' });

export const workloadView = z.object({ kind: z.string(), namespace: z.string(), name: z.string() });

const holdView = z.object({
  ticket: z.string(),
  by: z.string(),
  since: time.optional(),
  until: time.optional(),
  drain: z.boolean(),
  lifted: z.boolean().describe('It ends, with a verification, once the machine is back.'),
  summary: z.string(),
});

export const nodeView = z
  .object({
    node: z.string(),
    phase: nodePhase,
    since: time.nullable(),
    waitingFor: z.string(),
    remedy: z.string().optional(),
    place: z.int().optional(),
    stuck: z.boolean(),
    failing: z.object({ step: z.string(), error: z.string(), since: time }).optional(),
    faults: z.array(faultView),
    workloads: z.array(workloadView).optional(),
    incident: z.string().optional(),
    hold: holdView.optional(),
    planned: z
      .object({ action: z.string(), by: z.string(), reason: z.string(), maintenance: z.string().optional() })
      .optional(),
    karpenterDeadline: z
      .object({ at: time, cause: z.enum(['repair', 'expiry']), condition: z.string().optional(), summary: z.string() })
      .optional(),
    outcome: outcome.optional(),
  })
  .meta({ id: 'Node' });

export const skipped = z.array(z.object({ node: z.string(), why: z.string() })).describe('Nodes that are left alone.');

const signature = { by: z.string(), at: epochMs, reason: z.string() };

export const pauseView = z.object({ name: z.string(), selector: z.string(), ...signature }).meta({ id: 'Pause' });

export const silenceView = z
  .object({
    id: z.string(),
    agent: z.string().optional(),
    check: z.string().optional(),
    selector: z.string(),
    until: epochMs,
    ...signature,
  })
  .meta({ id: 'Silence' });
