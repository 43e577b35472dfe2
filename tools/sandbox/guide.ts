import { basename, delimiter, dirname, join, relative } from 'node:path';
import { shellWord } from '../../core/text.js';
import { BUSY_NODE } from './fleet.js';
import { packageRoot } from './servers/index.js';
import type { Sandbox } from './start.js';

/** How to reach a sandbox and what to try: lines of text, and rows of two columns. */
export function guideTo(sandbox: Sandbox): (string | string[])[] {
  const kubectl = `${shellWord(sandbox.programs.kubectl)} --kubeconfig ${shellWord(sandbox.kubeconfig)}`;
  const lazaret = ownCommand();
  const example = (name: string): string => shellWord(shortPath(join(packageRoot(), 'examples', name)));
  return [
    '',
    'The sandbox stays up until you press Ctrl-C.',
    ['  Console', `${sandbox.url}/ui/`],
    ['  Temporal UI', `${sandbox.temporalUiUrl}/namespaces/default/workflows`],
    ['  Kubernetes', `${kubectl} get nodes,pods`],
    ['  Events', `${sandbox.url}/v1/events`],
    ['  API', `${sandbox.url}/api/v1/openapi.json`],
    ['  MongoDB', sandbox.mongoUri],
    ['  Config', `${sandbox.configFile} (changes apply at once)`],
    ['  Logs', join(sandbox.dir, 'logs')],
    '',
    'Try these in another terminal:',
    [`  ${lazaret} history ${BUSY_NODE}`, '# what just happened'],
    [`  ${lazaret} pause demo --reason "a closer look"`, '# stop drains and repairs'],
    [`  ${lazaret} send ${example('fault.json')}`, '# break a GPU of gpu-2'],
    [`  ${lazaret} status`, '# see what it waits for'],
    [`  ${lazaret} resume demo`, '# let it be repaired'],
    [`  ${lazaret} replay ${example('trace.json')}`, '# a month of faults'],
  ];
}

/** How the user started this process, and so can start another. */
function ownCommand(): string {
  if (process.env.npm_command) return 'npx lazaret';
  const script = process.argv[1] ?? 'lazaret';
  const onPath = process.env.PATH?.split(delimiter).includes(dirname(script));
  return onPath ? basename(script) : `node ${shellWord(shortPath(script))}`;
}

function shortPath(path: string): string {
  const fromHere = relative('.', path);
  return fromHere.startsWith('..') ? path : fromHere;
}
