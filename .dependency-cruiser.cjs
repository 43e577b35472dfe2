const base = ['core', 'contract', 'platform', 'config'];
const product = [...base, 'validator', 'workflows', 'activities', 'ingest', 'nvsentinel', 'server'];

/** What each folder may import. docs/architecture.md says what each is for. */
const mayImport = {
  core: [],
  contract: ['core'],
  platform: ['core'],
  config: ['core', 'platform'],
  validator: ['core', 'platform'],
  workflows: ['core', 'contract'],
  activities: [...base, 'validator'],
  ingest: base,
  nvsentinel: [...base, 'ingest'],
  server: [...base, 'ingest', 'client'],
  worker: [...product, 'client'],
  client: base,
  agent: ['core', 'client'],
  tools: [...product, 'worker', 'client', 'agent'],
  cli: [...product, 'worker', 'client', 'agent', 'tools'],
};
const folders = Object.keys(mayImport);
const anyOf = (names) => `^(${names.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });
const atRunTime = { dependencyTypesNot: ['type-only'] };

module.exports = {
  forbidden: [
    ...folders.map((folder) =>
      forbid(`${folder}-layer`, `^${folder}/`, {
        path: '^[^/]+/',
        pathNot: [anyOf([folder, ...mayImport[folder]]), '(^|/)node_modules/'],
        dependencyTypesNot: ['core'],
      }),
    ),
    forbid('core-has-no-io', '^core/', {
      pathNot: ['^core/', '^(node:)?crypto$', '(^|/)node_modules/temporal-polyfill/'],
    }),
    forbid('types-only', anyOf(['contract', 'platform/telemetry', 'workflows']), { path: '^core/', ...atRunTime }),
    forbid('kube-has-no-store', '^platform/kube/', { path: '^platform/store/' }),
    forbid('store-has-no-kube', '^platform/store/', { path: '^platform/kube/' }),
    forbid('client-loads-no-worker', '^client/', { path: '@temporalio/(worker|core-bridge)', reachable: true }),
    forbid('agent-only-sends', '^agent/', { path: '^client/', pathNot: '^client/send\\.ts$' }),
    forbid('cli-loads-lazily', '^cli/', {
      path: anyOf(folders.filter((folder) => !['cli', 'core', 'contract'].includes(folder))),
      pathNot: '^platform/package-root\\.ts$',
      dependencyTypesNot: ['type-only', 'dynamic-import'],
    }),
    forbid('no-circles', anyOf(folders), { circular: true }),
    forbid('resolvable', anyOf(folders), { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
