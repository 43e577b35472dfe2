import { z } from 'zod';
import { ConfigError, formatPath } from '../../config/errors.js';
import { flag } from '../../config/fields.js';
import { slipsIn } from '../../config/slips.js';
import { validate } from '../../config/validate.js';
import { mappingAt, type Mapping } from '../../platform/mapping.js';
import { importAnalyzer, withPatternsAsAnalyzer } from './analyzer.js';
import { importAuth, noteConnectors } from './connectors.js';
import { importDrainer, partialTypes, partlyDrained } from './drainer.js';
import { Findings } from './findings.js';
import { importOverrides } from './overrides.js';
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

const moduleSwitch = z.looseObject({ enabled: flag.optional() }).optional();

const GLOBAL = {
  dryRun: flag.prefault(false),
  partialDrainEnabled: flag.optional(),
  partialRemediationEntityTypes: partialTypes.optional(),
  switches: z.record(z.string(), moduleSwitch),
};

type Global = z.output<z.ZodObject<typeof GLOBAL>>;

/** Reads NVSentinel's Helm values, TOML files and ConfigMaps, later ones over earlier ones. Throws a `ConfigError`. */
export function importNvsentinel(files: string[], ignored: string[] = []): Import {
  const sources = new Sources(files);
  const findings = new Findings(ignored);
  const global = readGlobal(sources.global, findings);
  const quarantine = importQuarantine(sources, findings);
  const { config: drainer, partial } = importDrainer(sources, findings);
  const sparing = partlyDrained(
    global?.partialDrainEnabled ?? partial?.enabled,
    global?.partialRemediationEntityTypes ?? partial?.types,
    findings,
  );
  const remediation = importRemediation(sources, sparing, findings);
  const { patternPacks, overrides: ofPatterns } = importAnalyzer(sources, findings);
  const overrides = [...ofPatterns, ...(importOverrides(sources, findings) ?? [])];
  const auth = importAuth(sources, findings);
  sources.checkAllWereUsed();
  if (!global || findings.problems.length > 0) throw new ConfigError(findings.problems);

  const runs = (module: Module): boolean => isRunning(module, global, sources, findings);
  const [quarantines, drains, repairs] = [runs('fault-quarantine'), runs('node-drainer'), runs('fault-remediation')];
  const { dryRun, ...sections } = { ...quarantine, ...drainer, ...remediation };
  const written = {
    dryRun: global.dryRun || !quarantines || [quarantine, drainer, remediation].some((part) => part.dryRun),
    ...sections,
    ...(patternPacks && { quarantine: withPatternsAsAnalyzer(mappingAt(sections, 'quarantine')) }),
    drain: { enabled: drains, ...mappingAt(sections, 'drain') },
    remediation: { enabled: drains && repairs, ...mappingAt(sections, 'remediation') },
    overrides: overrides.length > 0 ? overrides : undefined,
    patternPacks,
    auth,
    nvsentinel: { metrics: true },
  };
  noteConnectors(sources, findings);
  for (const note of sources.notes) findings.differ(note);
  if (!sources.umbrella && !sources.hasWorkloads && !written.dryRun) {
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
  const { dryRun, partialDrainEnabled, partialRemediationEntityTypes } = written;
  const switches = Object.values(SWITCHES).map(
    (key) => [key, written[key] ?? written[`${key}Module`] ?? undefined] as const,
  );
  return findings.read('global', GLOBAL, {
    dryRun,
    partialDrainEnabled,
    partialRemediationEntityTypes,
    switches: Object.fromEntries(switches),
  });
}

/** The umbrella chart has every module off. Values with no switch at all must be only a part of the whole. */
function isRunning(module: Module, { switches }: Global, sources: Sources, findings: Findings): boolean {
  const { umbrella, modules, hasWorkloads } = sources;
  const hasSwitches = Object.values(switches).some((entry) => entry?.enabled !== undefined);
  const running =
    switches[SWITCHES[module]]?.enabled ?? ((!umbrella && !hasWorkloads) || (!hasSwitches && module in modules));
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
