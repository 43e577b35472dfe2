import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig, parseConfig } from '../../config/load.js';
import { refusalOf, saved, scratchFolder } from './support.js';

const YAML = 'dryRun: true\n\nbreaker:\n  maxNodes: 5\n';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

describe('config files', () => {
  it.each(readdirSync('examples').filter((name) => name.endsWith('.yaml')))('loads examples/%s', (name) => {
    expect(loadConfig(join('examples', name), {})).toMatchObject({ remediation: { enabled: true }, warnings: [] });
  });

  it.each<[string, string | Buffer, string?]>([
    ['a byte-order mark', `\ufeff${YAML}`],
    ['CRLF', YAML.replaceAll('\n', '\r\n')],
    ['UTF-16LE', utf16(`\ufeff${YAML}`)],
    ['UTF-16BE', utf16(`\ufeff${YAML}`).swap16()],
    ['document markers', `---\n${YAML}---\n`],
    ['quoted scalars', 'dryRun: "Yes"\nbreaker: { maxNodes: "5" }'],
    ['a merge key', 'dryRun: true\nbreaker:\n  <<: { maxNodes: 5 }'],
    ['keys with nothing after them', `${YAML}  duration:\ndrain:\n`],
    ['TOML', '\ufeffdryRun = true\r\n[breaker]\r\nmaxNodes = 5\r\n', 'LAZARET.TOML'],
  ])('reads %s', (_form, content, name) => {
    expect(loadConfig(saved(content, name), {})).toMatchObject({ dryRun: true, breaker: { maxNodes: 5 } });
  });

  it.each([[''], ['\ufeff\r\n# nothing yet\r\n'], ['---\n'], ['null'], ['# nothing yet', 'a.toml']])(
    'refuses %j as empty',
    (content, name?: string) => {
      expect(refusalOf(() => loadConfig(saved(content, name), {}))).toMatch(/: is empty; .* write \{\}/);
    },
  );

  it('gives the defaults for {}', () => {
    expect(JSON.stringify(loadConfig(saved('# the defaults\n{}'), {}))).toBe(JSON.stringify(loadConfig(undefined, {})));
  });

  it.each([
    ["the chart's values", readFileSync('deploy/helm/lazaret/values.yaml'), 'lazaret config check takes those'],
    ['a few values', 'config: { dryRun: false }', "values of Lazaret's Helm chart"],
    ["NVSentinel's values", 'global: { dryRun: true }\nlabeler: {}\njanitor: {}', 'lazaret config import'],
    ["a module's values", 'dryRun: true\nvalidation: {}\nruleSets: []', 'lazaret config import'],
    ["a module's TOML", 'label-prefix = "a/"\n[[rule-sets]]\nname = "a"', 'lazaret config import', 'config.toml'],
    ['a ConfigMap', 'apiVersion: v1\nkind: ConfigMap\ndata: {}', 'is a Kubernetes manifest'],
    ['a kubeconfig', 'apiVersion: v1\nkind: Config\nclusters: []', 'is a kubeconfig'],
    ['a config with one key too far left', 'quarantine: {}\nruleSets: []', 'unknown key "ruleSets"'],
  ])('says in one line that it was given %s', (_form, content, message, name?: string) => {
    expect(refusalOf(() => loadConfig(saved(content, name), {})).split('\n')).toEqual([
      expect.stringContaining(message),
    ]);
  });

  it("reads TOML's own times", () => {
    const file = saved('[[maintenanceWindows]]\nstart = 22:00:00\nend = 06:30:00', 'a.toml');
    expect(loadConfig(file, {}).maintenanceWindows).toMatchObject([{ start: 1320, end: 390 }]);
  });

  const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
  it.each<[string, string | Buffer, RegExp, string?]>([
    ['a duplicate key', 'dryRun: true\ndryRun: false', /:2:1: the key "dryRun" is given twice/],
    ['a duplicate TOML key', 'dryRun = true\ndryRun = false', /a\.toml:2:1: .*redefine/, 'a.toml'],
    ['broken YAML', 'breaker:\n  maxNodes: [5\n', /lazaret\.yaml:3:1: /],
    ['an unquoted variable', 'a: {{ node }}', /put quotes around/],
    ['an unquoted negation', 'enforceSelector: !spot', /:1:18: .*quotes/],
    ['a no-break space', 'dryRun:\u00a0true\nlog: {}', /:1: has a no-break space/],
    ['two documents', `${YAML}---\n${YAML}`, /several YAML documents/],
    ['a list', '- a', /must be a mapping/],
    ['UTF-16 with no mark', utf16(YAML), /save it as UTF-8/],
    ['Latin-1', Buffer.from('# café', 'latin1'), /save it as UTF-8/],
    ['a huge file', '#'.repeat(2 ** 20 + 1), /limit of 1 MiB/],
    ['deep YAML', `a: ${'['.repeat(400_000)}`, /nested deeper than 64/],
    ['deep block YAML', `a:\n ${'- '.repeat(400_000)}`, /nested deeper than 64/],
    ['deep TOML', `${'a.'.repeat(50_000)}a = 1`, /nested deeper than 64/, 'a.toml'],
    ['an alias in itself', 'a: &a [*a]', /nested deeper than 64/],
    ['aliases that multiply', ['a0: &a0 [x]', ...laughs].join('\n'), /alias/],
    ['too many aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`, /more than 1000 YAML aliases/],
    ['__proto__', 'breaker: { __proto__: { enabled: false } }', /breaker\.__proto__: this key is not allowed/],
  ])('refuses %s', (_form, content, message, name) => {
    expect(refusalOf(() => loadConfig(saved(content, name), {}))).toMatch(message);
  });

  it('names a file that cannot be read', () => {
    const folder = scratchFolder();
    expect(refusalOf(() => loadConfig(folder, {}))).toBe(`${folder}: is a folder, not a file`);
    expect(refusalOf(() => loadConfig(join(folder, 'a.yaml'), {}))).toContain('a.yaml: there is no such file');
  });

  it('lists every problem with its file and key', () => {
    const file = saved('dryrun: true\nlisten: { http: ":80" }\nbreaker: { duration: 5, percentage: 101 }');
    expect(refusalOf(() => loadConfig(file, {})).split('\n  ')).toEqual([
      'The config has 4 problems:',
      `${file}: breaker.percentage: must be at most 100, not 101`,
      expect.stringContaining(`${file}: breaker.duration: "5" is not a duration`),
      `${file}: unknown key "dryrun"; did you mean dryRun?`,
      expect.stringContaining(`${file}: listen.http: is not a loopback address`),
    ]);
  });

  it.each([
    ['mongodb: { uri: "mongo://ann:hunter2@db" }'],
    ['mongodb: "mongodb://ann:p@ss/hunter2@db"'],
    [`sweep: { interval: "mongodb://ann:hunter2${'x'.repeat(99)}@db" }`],
    ['mongodb: { uri: "mongodb://ann:hunter2@db }'],
    ['mongodb.uri = "mongodb://ann:hunter2@db', 'a.toml'],
  ])('keeps the password out of the message for %s', (content, name?: string) => {
    expect(refusalOf(() => loadConfig(saved(content, name), {}))).not.toContain('hunter2');
  });

  it("finds a file's paths beside it, and a variable's in the working folder", () => {
    const file = saved(`
      kubernetes: { kubeconfig: admin.conf }
      remediation: { actions: { bmc: { provider: webhook, url: "https://bmc.example.com", secretFile: key } } }`);
    const config = loadConfig(file, { LAZARET_KUBERNETES_KUBECONFIG: 'mine.conf' });
    expect(config.remediation.actions.bmc).toMatchObject({ secretFile: join(dirname(file), 'key') });
    expect(config.kubernetes.kubeconfig).toBe(resolve('mine.conf'));
  });
});

describe('environment variables', () => {
  it('override any scalar key', () => {
    const config = parseConfig(
      { breaker: { maxNodes: 9 }, remediation: { actions: { 'new-node': { provider: 'karpenter' } } } },
      {
        LAZARET_BREAKER_MAX_NODES: '5',
        LAZARET_BREAKER_NODE_SELECTOR: '',
        LAZARET_DRY_RUN: 'TRUE',
        LAZARET_AUTH_MODE: 'none',
        LAZARET_LISTEN_HTTP: '[::]:0',
        LAZARET_REMEDIATION_ACTIONS_GPU_RESET_TIMEOUT: '1s',
        LAZARET_REMEDIATION_ACTIONS_NEW_NODE_FORCE: 'true',
      },
    );
    expect(config).toMatchObject({
      dryRun: true,
      breaker: { maxNodes: 5, nodeSelector: '' },
      listen: { http: { host: '::', port: 0 } },
      remediation: { actions: { 'gpu-reset': { timeout: 1000, effect: 'gpu-reset' }, 'new-node': { force: true } } },
    });
  });

  it.each([
    ['LAZARET_BREAKER_MAX_NODES', 'breaker.maxNodes: must be a number, not "many"'],
    ['LAZARET_BREAKER_MAXNODES', 'unknown variable; did you mean LAZARET_BREAKER_MAX_NODES?'],
    ['LAZARET_LISTEN_HTTP_PORT', 'unknown variable; did you mean LAZARET_LISTEN_HTTP?'],
    ['MONGODB_URI', 'mongodb.uri: must be a URI'],
  ])('are named in the error: %s', (variable, cause) => {
    expect(refusalOf(() => parseConfig({}, { [variable]: 'many' }))).toContain(`${variable}: ${cause}`);
  });

  it("may be Kubernetes' service links, or hold a secret", () => {
    const names = ['CONFIG', 'SANDBOX', 'PORT', 'SERVICE_HOST', 'INGEST_PORT', 'INGEST_PORT_8080_TCP_ADDR', 'KEY'];
    const env = Object.fromEntries(names.map((name) => [`LAZARET_${name}`, 'tcp://127.0.0.1:8080']));
    const webhook = { url: 'https://chat.example.com', secretEnv: 'LAZARET_KEY' };
    expect(parseConfig({ drain: { notice: { period: '1m', webhook } } }, env).drain.notice?.webhook).toEqual(webhook);
  });

  it('take MONGODB_URI only where the file is silent', () => {
    const env = { MONGODB_URI: 'mongodb://env' };
    expect(parseConfig({}, env).mongodb.uri).toBe('mongodb://env');
    expect(parseConfig({ mongodb: { uri: 'mongodb://file' } }, env).mongodb.uri).toBe('mongodb://file');
  });
});
