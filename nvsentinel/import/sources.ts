/** Sorts the user's files into the settings of each module, in the spelling of the newest Helm values. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseTheirYaml, readBytes } from '../../config/document.js';
import { ConfigError } from '../../config/errors.js';
import { THEIR_ANALYZER } from '../../core/patterns/report.js';
import { decodeText } from '../../platform/decode.js';
import { bareKey, isMapping, mappingAt, merged, respelled, type Mapping } from '../../platform/mapping.js';
import { findIn, parseToml, type Found } from './documents.js';
import { janitorValuesOf } from './janitor.js';

/** Each module, and the keys by which its settings are known. */
const MODULES = {
  'fault-quarantine': ['ruleSets', 'circuitBreaker', 'labelPrefix', 'validation', 'gpuNodeLabel', 'skipNodeLabels'],
  'node-drainer': [
    'userNamespaces',
    'podDrainPolicies',
    'systemNamespaces',
    'evictionTimeoutInSeconds',
    'deleteAfterTimeoutMinutes',
    'notReadyTimeoutMinutes',
    'customDrain',
    'partialDrainEnabled',
    'drainGPUPods',
  ],
  'fault-remediation': [
    'maintenance',
    'remediationActions',
    'maintenanceResource',
    'maxRemediationAttempts',
    'logCollector',
    'updateRetry',
  ],
};

/** What their charts pass as flags, and so is in no config.toml. */
const FLAGS: Record<string, (value: string) => Mapping> = {
  'dry-run': (dryRun) => ({ dryRun }),
  'circuit-breaker-enabled': (enabled) => ({ circuitBreaker: { enabled } }),
  'circuit-breaker-percentage': (percentage) => ({ circuitBreaker: { percentage } }),
  'circuit-breaker-duration': (duration) => ({ circuitBreaker: { duration } }),
  'gpu-node-label': (gpuNodeLabel) => ({ gpuNodeLabel }),
  'enable-log-collector': (enabled) => ({ logCollector: { enabled } }),
};

export type Module = keyof typeof MODULES;

const NAMES = Object.keys(MODULES) as Module[];
const UMBRELLA_KEYS = ['global', 'janitor', 'janitor-provider', 'platformConnector', 'mongodb-store', THEIR_ANALYZER];
const KEYS = Object.values(MODULES).flat();

export class Sources {
  readonly modules: Partial<Record<Module, Mapping>> = {};
  /** Everything in the umbrella chart's values, if they were given. */
  umbrella?: Mapping;
  global: Mapping = {};
  janitor: Mapping = {};
  analyzer?: Mapping;
  /** Whether their workloads were among the files, which then tell what runs. */
  hasWorkloads = false;
  /** What was seen, and not followed. */
  readonly notes: string[] = [];
  /** Files that hold no settings, which is a mistake unless they turn out to be templates. */
  private readonly strays = new Map<string, ConfigError>();
  private readonly configMaps: { name: string; files: Map<string, string> }[] = [];

  constructor(private readonly files: string[]) {
    for (const file of files) {
      const bytes = readBytes(file);
      try {
        const used = findIn(file, bytes).filter((found) => this.add(file, found));
        if (used.length === 0) throw holdsNothing(file);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        this.strays.set(file, error);
      }
    }
  }

  /** A template from a ConfigMap, by choice the one named, from among the files, or from beside one of them. */
  template(name: string, configMap?: string): string | undefined {
    const holders = this.configMaps.filter(({ files }) => files.has(name));
    const holder = holders.findLast((one) => one.name === configMap) ?? holders.at(-1);
    if (holder || name !== basename(name) || name === '') return holder?.files.get(name);
    const file =
      this.files.find((given) => basename(given) === name) ??
      this.files.map((given) => join(dirname(given), name)).find((beside) => existsSync(beside));
    if (file === undefined) return undefined;
    this.strays.delete(file);
    return decodeText(readBytes(file));
  }

  checkAllWereUsed(): void {
    for (const error of this.strays.values()) throw error;
    if (!this.umbrella && !this.hasWorkloads && Object.keys(this.modules).length === 0)
      throw holdsNothing(this.files.join(', '));
  }

  /** Returns whether it is of use. */
  private add(file: string, found: Found): boolean {
    switch (found.kind) {
      case 'configMap':
        this.addConfigMap(file, found);
        return true;
      case 'workload':
        return this.addWorkload(found.name, found.flags);
      case 'reference':
        this.notes.push(
          `${basename(file)}: Its ${found.field} are not followed. Name those values too, or import what helm get values --all prints.`,
        );
        return true;
      default:
        return this.addSettings(file, found.values, found.kind === 'toml');
    }
  }

  private addSettings(file: string, document: Mapping, isToml: boolean): boolean {
    if (this.addJanitor(document) || this.addAnalyzer(document)) return true;
    if (isMapping(document[THEIR_ANALYZER])) this.layAnalyzer(document[THEIR_ANALYZER]);
    this.global = merged(this.global, mappingAt(document, 'global'));
    const sections = NAMES.flatMap((module) =>
      [module, `${module}-module`].flatMap((key) =>
        isMapping(document[key]) ? [{ module, values: document[key] }] : [],
      ),
    );
    const own = this.unpack(file, document, isToml);
    const found = NAMES.filter((module) => MODULES[module].some((key) => key in own));
    if (sections.length > 0 || (found.length === 0 && UMBRELLA_KEYS.some((key) => key in document))) {
      this.janitor = merged(this.janitor, mappingAt(document, 'janitor'));
      this.notes.push(
        ...Object.keys(document)
          .filter(isMisplaced)
          .map((key) => `${key} is not where NVSentinel's chart looks, so it had no effect, and is left out.`),
      );
      this.umbrella = merged(this.umbrella ?? {}, document);
      for (const { module, values } of sections) this.lay(module, this.unpack(file, values, false));
    } else if (found.length === 0) return false;
    // One file may hold several modules' keys. Those of none go to the first, which reports them.
    for (const [index, module] of found.entries()) {
      const isOwn = (key: string): boolean =>
        MODULES[module].includes(key) || (index === 0 && sections.length === 0 && !KEYS.includes(key));
      this.lay(module, Object.fromEntries(Object.entries(own).filter(([key]) => isOwn(key))));
    }
    return true;
  }

  /** Its subchart's values, or its config.yaml. */
  private addJanitor(document: Mapping): boolean {
    const values = 'rebootNodeController' in document ? janitorValuesOf(document) : document;
    const isOwn = ['controllers', 'manualMode', 'nodes'].some((key) => key in mappingAt(values, 'config'));
    if (isOwn) this.janitor = merged(this.janitor, values);
    return isOwn;
  }

  /** Its subchart's values, or its config.toml. */
  private addAnalyzer(document: Mapping): boolean {
    const hasRules = [document.rules].flat().some((rule) => isMapping(rule) && 'evaluate_rule' in rule);
    const isOwn = hasRules || Object.keys(document).some((key) => /^enable\w+Rule$/.test(key));
    if (isOwn) this.layAnalyzer({ ...(hasRules && { config: null }), ...document });
    return isOwn;
  }

  private layAnalyzer(values: Mapping): void {
    this.analyzer = { ...this.analyzer, ...values };
  }

  /** Other components have a config.toml too, which is passed over. */
  private addConfigMap(file: string, { name, files }: Extract<Found, { kind: 'configMap' }>): void {
    this.configMaps.push({ name, files });
    const [toml = '', yaml = '', values] = ['config.toml', 'config.yaml', 'values.yaml'].map((key) => files.get(key));
    const isOurs =
      moduleNamed(name) !== undefined ||
      /rule-sets|userNamespaces|customDrain|podDrainPolicies|remediationActions|maintenanceResource/i.test(toml);
    if (isOurs) this.addSettings(file, parseEmbedded(file, toml), true);
    if (name.includes(THEIR_ANALYZER) && toml) this.layAnalyzer({ config: toml });
    if (yaml.includes('rebootNodeController'))
      parseTheirYaml(file, Buffer.from(yaml))
        .filter(isMapping)
        .forEach((one) => this.addJanitor(one));
    // As Flux takes values from a ConfigMap.
    if (values && /nvsentinel/i.test(name))
      findIn(`${file}: values.yaml`, Buffer.from(values)).forEach((found) => this.add(file, found));
  }

  private addWorkload(name: string, flags: Map<string, string>): boolean {
    const module = moduleNamed(name);
    const processingStrategy = flags.get('processing-strategy');
    if (name.endsWith(THEIR_ANALYZER)) this.layAnalyzer(processingStrategy ? { processingStrategy } : {});
    if (!module && !name.includes('platform-connector')) return false;
    this.hasWorkloads = true;
    if (!module) return true;
    this.lay(module, {});
    for (const [flag, setting] of Object.entries(FLAGS)) {
      const value = flags.get(flag);
      if (value !== undefined) this.lay(module, setting(value));
    }
    return true;
  }

  /** The oldest charts have the whole TOML file in one value. */
  private unpack(file: string, values: Mapping, isToml: boolean): Mapping {
    const { config, ...rest } = values;
    if (typeof config === 'string') return merged(respelled(rest, KEYS), fromToml(parseEmbedded(file, config)));
    return isToml || 'rule-sets' in values ? fromToml(values) : respelled(values, KEYS);
  }

  private lay(module: Module, values: Mapping): void {
    this.modules[module] = merged(this.modules[module] ?? {}, values);
  }
}

function moduleNamed(name: string): Module | undefined {
  return NAMES.find((module) => name.endsWith(module) || name.endsWith(`${module}-module`));
}

/** A module's switch has one spelling and its section another, and people mix them up. */
function isMisplaced(key: string): boolean {
  return key === 'dryRun' || NAMES.some((module) => key !== module && bareKey(key) === bareKey(module));
}

function holdsNothing(file: string): ConfigError {
  return new ConfigError(`${file}: holds no settings of fault-quarantine, node-drainer or fault-remediation`);
}

function parseEmbedded(file: string, toml: string): Mapping {
  return parseToml(`${file}: config.toml`, Buffer.from(toml));
}

/** Helm switches a rule set on unless told otherwise. In TOML it is off unless switched on, or too old to have the key. */
function fromToml(written: Mapping): Mapping {
  const settings = respelled(written, KEYS);
  // No chart lays its rule sets under a file.
  if ('labelPrefix' in settings) settings.ruleSets ??= [];
  if (!Array.isArray(settings.ruleSets) || !settings.ruleSets.every(isMapping)) return settings;
  const sets = settings.ruleSets.map((set) => respelled(set, ['enabled']));
  const hasSwitches = sets.some((set) => 'enabled' in set);
  return { ...settings, ruleSets: sets.map((set) => ({ enabled: !hasSwitches, ...set })) };
}

/** `helm get values --all` gives each subchart a copy of `global`. What such values lack was removed, or is newer than their chart. */
export function isComputed(values: Mapping): boolean {
  return ['global', 'replicaCount', 'updateRetry'].every((key) => key in values);
}
