import { z } from 'zod';
import { ConfigError, formatPath } from '../../config/errors.js';
import { flag, text } from '../../config/fields.js';
import { NVSENTINEL_AUDIENCE } from '../../config/sections/auth.js';
import { slipsIn } from '../../config/slips.js';
import { validate } from '../../config/validate.js';
import { mappingAt, type Mapping } from '../../platform/mapping.js';
import { importDrainer } from './drainer.js';
import { Findings } from './findings.js';
import { importQuarantine } from './quarantine.js';
import { importRemediation } from './remediation.js';
import { Sources, type Module } from './sources.js';

export interface Import {
  config: Mapping;
  /** Where Lazaret with this config behaves differently from NVSentinel with the old one. */
  differences: string[];
}

const SWITCHES: Record<Module, string> = {
  'fault-quarantine': 'faultQuarantine',
  'node-drainer': 'nodeDrainer',
  'fault-remediation': 'faultRemediation',
};

const CLUSTER_WIDE_MONITORS = [
  'csp-health-monitor',
  'kubernetes-object-monitor',
  'nvcre-certification-monitor',
  'slurm-drain-monitor',
  'health-events-analyzer',
  'lifecycle-manager',
];

const moduleSwitch = z.looseObject({ enabled: flag.optional() }).optional();

const GLOBAL = {
  dryRun: flag.prefault(false),
  partialDrainEnabled: flag.optional(),
  platformConnectorAuth: z
    .looseObject({
      enabled: flag.prefault(true),
      audience: text.prefault(NVSENTINEL_AUDIENCE),
      crossNodeServiceAccounts: z.array(text).prefault([]),
    })
    .optional(),
  switches: z.record(z.string(), moduleSwitch),
};

type Global = z.output<z.ZodObject<typeof GLOBAL>>;

/** Reads NVSentinel's Helm values, TOML files and ConfigMaps, later ones over earlier ones. Throws a `ConfigError`. */
export function importNvsentinel(files: string[], ignored: string[] = []): Import {
  const sources = new Sources(files);
  const findings = new Findings(ignored);
  const global = readGlobal(sources.global, findings);
  const quarantine = importQuarantine(sources.modules['fault-quarantine'] ?? {}, findings);
  const { config: drainer, partialDrain } = importDrainer(sources, findings);
  const remediation = importRemediation(sources, global?.partialDrainEnabled ?? partialDrain, findings);
  sources.checkAllWereUsed();
  if (!global || findings.problems.length > 0) throw new ConfigError(findings.problems);

  const runs = (module: Module): boolean => isRunning(module, global, sources, findings);
  const [quarantines, drains, repairs] = [runs('fault-quarantine'), runs('node-drainer'), runs('fault-remediation')];
  const { dryRun, ...sections } = { ...quarantine, ...drainer, ...remediation };
  const written = {
    dryRun: global.dryRun || !quarantines || [quarantine, drainer, remediation].some((part) => part.dryRun),
    ...sections,
    drain: { enabled: drains, ...mappingAt(sections, 'drain') },
    remediation: { enabled: drains && repairs, ...mappingAt(sections, 'remediation') },
    auth: importAuth(global, findings),
    nvsentinel: { metrics: true },
  };
  noteConnectors(sources, findings);
  if (!sources.umbrella && !written.dryRun) {
    findings.differ(
      "dryRun: NVSentinel keeps dry run and its breaker's switch outside config.toml. Check that both are right here.",
    );
  }

  const config = JSON.parse(JSON.stringify(written)) as Mapping;
  const { settings, problems } = validate(structuredClone(config));
  if (!settings) throw new ConfigError(problems.map(({ path, cause }) => `as imported, ${formatPath(path)}: ${cause}`));
  for (const { path, cause } of slipsIn(settings)) findings.differ(`${formatPath(path)}: check this: ${cause}`);
  return { config, differences: [...findings.differences].sort() };
}

/** The rest of `global` is about other components. */
function readGlobal(written: Mapping, findings: Findings): Global | undefined {
  const { dryRun, partialDrainEnabled, platformConnectorAuth } = written;
  const switches = Object.values(SWITCHES).map(
    (key) => [key, written[key] ?? written[`${key}Module`] ?? undefined] as const,
  );
  return findings.read('global', GLOBAL, {
    dryRun,
    partialDrainEnabled,
    platformConnectorAuth,
    switches: Object.fromEntries(switches),
  });
}

/** The umbrella chart has every module off. Values with no switch at all must be only a part of the whole. */
function isRunning(module: Module, { switches }: Global, { umbrella, modules }: Sources, findings: Findings): boolean {
  const hasSwitches = Object.values(switches).some((entry) => entry?.enabled !== undefined);
  const running = switches[SWITCHES[module]]?.enabled ?? (!umbrella || (!hasSwitches && module in modules));
  if (!running) {
    const consequence = module === 'fault-quarantine' ? 'dryRun is set' : 'its work is switched off';
    findings.differ(`${module} is not enabled (global.${SWITCHES[module]}.enabled), so ${consequence}.`);
  } else if (!umbrella && !(module in modules)) {
    findings.differ(
      `${module} was in none of the files, so it is taken to run with its chart's defaults. If you do not run it, switch its work off.`,
    );
  }
  return running;
}

function importAuth({ platformConnectorAuth: auth }: Global, findings: Findings): Mapping | undefined {
  if (!auth?.enabled) return undefined;
  const anyNode = [...CLUSTER_WIDE_MONITORS.map((name) => `nvsentinel/${name}`), ...auth.crossNodeServiceAccounts];
  findings.differ(
    "auth: It is always enforced. Monitors are taken to run in the namespace nvsentinel, and a node's own monitor may not use force.",
  );
  return { mode: 'token', serviceAccounts: { audiences: [auth.audience, 'lazaret'], anyNode, force: anyNode } };
}

function noteConnectors({ umbrella = {}, global }: Sources, findings: Findings): void {
  if (/OverrideTransformer/i.test(JSON.stringify(umbrella.platformConnector ?? ''))) {
    findings.differ(
      "platformConnector: Its overrides apply to events that Lazaret reads from NVSentinel's store, and not to those sent to Lazaret directly.",
    );
  }
  if (/^postgres/i.test(JSON.stringify(mappingAt(global, 'datastore').provider ?? '').slice(1))) {
    findings.differ('global.datastore: Lazaret cannot follow PostgreSQL. Send it the events by gRPC.');
  }
}
