/** Finds NVSentinel's settings in whatever its users keep them in. */
import { parseDocument, parseTheirYaml } from '../../config/document.js';
import { decodeText } from '../../platform/decode.js';
import { isMapping, mappingAt, type Mapping } from '../../platform/mapping.js';

export type Found =
  | { kind: 'values' | 'toml'; values: Mapping }
  | { kind: 'configMap'; name: string; files: Map<string, string> }
  | { kind: 'workload'; name: string; flags: Map<string, string> }
  /** Values that it takes from somewhere else. */
  | { kind: 'reference'; field: string };

export function findIn(file: string, bytes: Buffer): Found[] {
  if (/\.toml$/i.test(file)) return [{ kind: 'toml', values: parseToml(file, bytes) }];
  if (!/\.(ya?ml|json)$/i.test(file)) {
    try {
      return [{ kind: 'toml', values: parseToml(`${file}.toml`, bytes) }];
    } catch {
      // A pipe has no name that would tell.
    }
  }
  return parseTheirYaml(file, bytes).flatMap((document) => unwrap(file, document));
}

export function parseToml(file: string, bytes: Buffer): Mapping {
  return (parseDocument(file, bytes) ?? {}) as Mapping;
}

function unwrap(file: string, document: unknown): Found[] {
  if (!isMapping(document)) return [];
  const { kind, items, nvsentinel } = document;
  // A chart that has theirs as a dependency hands its own `global` down.
  if (typeof kind !== 'string' && isMapping(nvsentinel)) {
    return [nvsentinel, { global: mappingAt(document, 'global') }].map((values) => ({ kind: 'values', values }));
  }
  if (typeof kind !== 'string') return [{ kind: 'values', values: document }];
  if (Array.isArray(items)) return items.flatMap((item) => unwrap(file, item));

  const name = String(mappingAt(document, 'metadata').name);
  const spec = mappingAt(document, 'spec');
  switch (kind) {
    case 'ConfigMap':
      return [{ kind: 'configMap', name, files: filesOf(document) }];
    case 'Deployment':
    case 'DaemonSet':
      return [{ kind: 'workload', name, flags: flagsOf(mappingAt(mappingAt(spec, 'template'), 'spec')) }];
    case 'HelmRelease':
      return isTheirs(spec.chart ?? spec.chartRef)
        ? [...references(spec, 'valuesFrom'), ...unwrap(file, spec.values)]
        : [];
    case 'Application':
      return [spec.source, spec.sources]
        .flat()
        .filter(isMapping)
        .filter(isTheirs)
        .flatMap((source) => {
          const helm = mappingAt(source, 'helm');
          const inline =
            typeof helm.values === 'string' ? parseTheirYaml(file, Buffer.from(helm.values))[0] : undefined;
          return [...references(helm, 'valueFiles', 'parameters'), ...unwrap(file, helm.valuesObject ?? inline)];
        });
    default:
      return [];
  }
}

function isTheirs(chart: unknown): boolean {
  return /nvsentinel/i.test(JSON.stringify(chart ?? ''));
}

function references(parent: Mapping, ...fields: string[]): Found[] {
  return fields.filter((field) => parent[field]).map((field) => ({ kind: 'reference', field }));
}

/** kubectl puts a file under `binaryData` unless it is UTF-8. */
function filesOf(configMap: Mapping): Map<string, string> {
  const textsIn = (field: string, read: (content: string) => string): [string, string][] =>
    Object.entries(mappingAt(configMap, field)).flatMap(([name, content]) =>
      typeof content === 'string' ? [[name, read(content)]] : [],
    );
  return new Map([
    ...textsIn('data', String),
    ...textsIn('binaryData', (content) => decodeText(Buffer.from(content, 'base64'))),
  ]);
}

function flagsOf({ containers }: Mapping): Map<string, string> {
  const args = [containers]
    .flat()
    .filter(isMapping)
    .flatMap((container) => container.args);
  return new Map(
    args.flatMap((arg): [string, string][] => {
      const [, name, value = 'true'] = /^--?([\w-]+)(?:=(.*))?$/.exec(String(arg)) ?? [];
      return name ? [[name, value]] : [];
    }),
  );
}
