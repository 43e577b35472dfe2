import { z } from 'zod';
import type { Policy } from '../core/policy.js';
import { flag, positiveDuration, section } from './fields.js';
import { selector } from './labels.js';
import { agent } from './sections/agent.js';
import { api } from './sections/api.js';
import { auth } from './sections/auth.js';
import { cloudNotices } from './sections/cloud-notices.js';
import { kubernetes, listen, log, mongodb, temporal } from './sections/connections.js';
import { drain } from './sections/drain.js';
import { incidents } from './sections/incidents.js';
import { breaker, budgets, maintenanceWindow } from './sections/limits.js';
import { karpenter, nvsentinel } from './sections/neighbours.js';
import { notifications } from './sections/notifications.js';
import { patternPacks, patterns } from './sections/patterns.js';
import { conditions, quarantine } from './sections/quarantine.js';
import { records } from './sections/records.js';
import { recovery, remediation } from './sections/repair.js';
import { alertmanager, nodeEvents, overrides } from './sections/sources.js';
import { validation } from './sections/validation.js';

const sweep = section({ interval: positiveDuration.prefault('1m').describe('The time between sweeps.') });

const sections = {
  listen: listen.prefault({}).describe('Where Lazaret listens.'),
  auth: auth.optional().describe('How senders are authenticated. Required to listen beyond loopback.'),
  api: api.prefault({}).describe('The API and the console, for operators.'),
  log: log.prefault({}).describe('Logging.'),
  temporal: temporal.prefault({}).describe('The Temporal service.'),
  mongodb: mongodb.prefault({}).describe('The MongoDB server.'),
  kubernetes: kubernetes.prefault({}).describe('The cluster.'),
  sweep: sweep.prefault({}).describe('The periodic look that makes up for lost wake-ups and workflows.'),
  dryRun: flag.prefault(false).describe('Records what would be done, and changes nothing in the cluster.'),
  enforceSelector: selector.prefault('').describe('Nodes outside it get a dry run.'),
  agent: agent.prefault({}).describe('The monitor on each node.'),
  quarantine: quarantine.prefault({}).describe('Which faults take a node out of service.'),
  conditions: conditions.prefault([]).describe('Node conditions that count as faults.'),
  nodeEvents: nodeEvents.prefault([]).describe('Kubernetes Events about Nodes that count as faults.'),
  alertmanager: alertmanager.prefault({}).describe('Alerts that count as faults.'),
  overrides: overrides.prefault([]).describe("Change a report's severity or action. The first that matches applies."),
  patterns: patterns.prefault([]).describe("Rules over a machine's recent events."),
  patternPacks: patternPacks.prefault([]).describe('Shipped patterns: gpu and nic.'),
  incidents: incidents.prefault([]).describe('Related faults on several nodes of one rack.'),
  breaker: breaker.prefault({}).describe('Stops a wave of quarantines until a person resets it.'),
  budgets: budgets
    .prefault([{ name: 'fleet', maxDisrupting: '10%', maxUnhealthy: '20%' }])
    .describe('Limits that clear by themselves; [] for none.'),
  maintenanceWindows: z.array(maintenanceWindow).prefault([]).describe('When nodes may be drained and repaired.'),
  cloudNotices: cloudNotices
    .prefault([])
    .describe('Which notices on a Node become maintenances. The first that fits applies.'),
  lifecycleConditions: flag.prefault(false).describe("Writes Kubernetes' Node conditions for drains and maintenance."),
  drain: drain.prefault({}).describe('How pods leave a node.'),
  remediation: remediation.prefault({}).describe('How nodes are repaired.'),
  recovery: recovery.prefault({}).describe('When a node returns to service.'),
  records: records.prefault({}).describe('What is remembered of each episode.'),
  validation: validation.prefault({}).describe('The checks of lazaret validate.'),
  notifications: notifications
    .prefault({})
    .describe('Webhooks that get CloudEvents, Slack messages or PagerDuty events.'),
  karpenter: karpenter.prefault({}).describe('What Karpenter does of its own accord.'),
  nvsentinel: nvsentinel.prefault({}).describe('Running beside NVSentinel, or in its place.'),
};

export const SECTIONS = Object.keys(sections);
export const settingsSchema = section(sections);

/** Each section, valid by itself and with its defaults filled in. */
export type Settings = z.output<typeof settingsSchema>;

export interface Config extends Policy, Omit<Settings, keyof Policy> {
  /** Its slips, each with its file and key. */
  warnings: { text: string; neverMatches: boolean }[];
}

/** The JSON Schema of a config file, for editors. */
export function configJsonSchema(): object {
  return { title: 'Lazaret configuration', ...z.toJSONSchema(settingsSchema, { io: 'input' }) };
}
