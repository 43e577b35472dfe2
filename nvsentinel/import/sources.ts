/** Sorts the user's files into the settings of each module, in the spelling of the newest Helm values. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseDocument, readBytes } from '../../config/document.js';
import { ConfigError } from '../../config/errors.js';
import { decodeText } from '../../platform/decode.js';
import { isMapping, mappingAt, merged, respelled, type Mapping } from '../../platform/mapping.js';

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

export type Module = keyof typeof MODULES;

const NAMES = Object.keys(MODULES) as Module[];
const KEYS = Object.values(MODULES).flat();

export class Sources {
  readonly modules: Partial<Record<Module, Mapping>> = {};
  /** Everything in the umbrella chart's values, if they were given. */
  umbrella?: Mapping;
  global: Mapping = {};
  /** Files that hold no settings, which is a mistake unless they turn out to be templates. */
  private readonly strays = new Map<string, ConfigError>();
  private readonly inConfigMaps = new Map<string, string>();

  constructor(private readonly files: string[]) {
    for (const file of files) {
      const bytes = readBytes(file);
      try {
        this.add(file, parseEither(file, bytes), /\.toml$/i.test(file));
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        this.strays.set(file, error);
      }
    }
  }

  /** A template from a ConfigMap, from among the files, or from beside one of them. */
  template(name: string): string | undefined {
    if (this.inConfigMaps.has(name) || name !== basename(name) || name === '') return this.inConfigMaps.get(name);
    const file =
      this.files.find((given) => basename(given) === name) ??
      this.files.map((given) => join(dirname(given), name)).find((beside) => existsSync(beside));
    if (file === undefined) return undefined;
    this.strays.delete(file);
    return decodeText(readBytes(file));
  }

  checkAllWereUsed(): void {
    for (const error of this.strays.values()) throw error;
  }

  private add(file: string, document: unknown, isToml: boolean): void {
    const nothing = new ConfigError(
      `${file}: holds no settings of fault-quarantine, node-drainer or fault-remediation`,
    );
    if (!isMapping(document)) throw nothing;
    if (document.kind === 'ConfigMap') return this.addConfigMap(file, mappingAt(document, 'data'));
    if (document.kind === 'List' && Array.isArray(document.items)) {
      return document.items.forEach((item) => this.add(file, item, false));
    }

    const global = mappingAt(document, 'global');
    this.global = merged(this.global, global);
    const sections = NAMES.flatMap((module) =>
      [module, `${module}-module`].flatMap((key) =>
        isMapping(document[key]) ? [{ module, values: document[key] }] : [],
      ),
    );
    const own = this.unpack(file, document, isToml);
    const found = NAMES.filter((module) => MODULES[module].some((key) => key in own));
    if (sections.length > 0 || (found.length === 0 && 'global' in document)) {
      this.umbrella = merged(this.umbrella ?? {}, document);
      for (const { module, values } of sections) this.lay(module, this.unpack(file, values, false));
    } else if (found.length === 0) throw nothing;
    // One file may hold several modules' keys. Those of none go to the first, which reports them.
    for (const [index, module] of found.entries()) {
      const isOwn = (key: string): boolean =>
        MODULES[module].includes(key) || (index === 0 && sections.length === 0 && !KEYS.includes(key));
      this.lay(module, Object.fromEntries(Object.entries(own).filter(([key]) => isOwn(key))));
    }
  }

  private addConfigMap(file: string, data: Mapping): void {
    for (const [name, content] of Object.entries(data)) {
      if (typeof content !== 'string') continue;
      if (name === 'config.toml') this.add(file, parseEmbedded(file, content), true);
      else this.inConfigMaps.set(name, content);
    }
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

/** A pipe has no name that would tell. */
function parseEither(file: string, bytes: Buffer): unknown {
  if (/\.(toml|ya?ml|json)$/i.test(file)) return parseDocument(file, bytes);
  try {
    return parseDocument(`${file}.toml`, bytes);
  } catch {
    return parseDocument(file, bytes);
  }
}

function parseEmbedded(file: string, toml: string): Mapping {
  return (parseDocument(`${file}: config.toml`, Buffer.from(toml)) ?? {}) as Mapping;
}

/** Helm switches a rule set on unless told otherwise. In TOML it is off unless switched on, or too old to have the key. */
function fromToml(written: Mapping): Mapping {
  const settings = respelled(written, KEYS);
  if (!Array.isArray(settings.ruleSets) || !settings.ruleSets.every(isMapping)) return settings;
  const sets = settings.ruleSets.map((set) => respelled(set, ['enabled']));
  const hasSwitches = sets.some((set) => 'enabled' in set);
  return { ...settings, ruleSets: sets.map((set) => ({ enabled: !hasSwitches, ...set })) };
}
