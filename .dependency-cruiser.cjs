const base = ['core', 'contract', 'telemetry', 'config', 'kube', 'store'];
const product = [...base, 'validator', 'workflows', 'activities', 'ingest'];

/** What each folder may import. docs/architecture.md says what each is for. */
const mayImport = {
  core: [],
  contract: ['core'],
  telemetry: ['core'],
  config: ['core', 'telemetry'],
  kube: ['core', 'telemetry'],
  store: ['core', 'telemetry'],
  validator: ['core', 'kube', 'telemetry'],
  workflows: ['core', 'contract', 'activities'],
  activities: [...base, 'validator'],
  ingest: base,
  worker: product,
  client: ['core', 'contract', 'store', 'telemetry'],
  sandbox: [...product, 'worker', 'client'],
  cli: [...product, 'worker', 'client', 'sandbox'],
};
const folders = Object.keys(mayImport);
const anyOf = (names) => `^(${names.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });
const atRunTime = { dependencyTypesNot: ['type-only'] };

module.exports = {
  forbidden: [
    ...folders.map((folder) =>
      forbid(`${folder}-layer`, `^${folder}/`, {
        path: anyOf([...folders, 'test', 'bench']),
        pathNot: anyOf([folder, ...mayImport[folder]]),
      }),
    ),
    forbid('core-has-no-io', '^core/', { pathNot: ['^core/', '^(node:)?crypto$'] }),
    forbid('types-only', anyOf(['contract', 'telemetry', 'workflows']), {
      path: anyOf(['core', 'activities']),
      ...atRunTime,
    }),
    forbid('client-loads-no-worker', '^client/', { path: '@temporalio/(worker|core-bridge)', reachable: true }),
    forbid('cli-loads-lazily', '^cli/', {
      path: anyOf(['worker', 'sandbox', 'kube', 'store', 'config', 'client', 'ingest', 'validator']),
      dependencyTypesNot: ['type-only', 'dynamic-import'],
    }),
    forbid('no-cycles', anyOf(folders), { circular: true, viaOnly: atRunTime }),
    forbid('resolvable', anyOf(folders), { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
