// Patterns, incidents and maintenances. Version 1 has none, so the upgrade drill plays only the other scenes.
import { connectApi } from '../../client/index.js';
import { gpuFault, type NodeOptions } from '../../tools/sandbox/cluster/index.js';
import type { Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { FOREIGN_TAINT } from './scenes.js';

const RACK_LABEL = 'example.com/rack';
const HANGS = { repair: 'hang' };

export const FLEET_CONFIG = {
  api: { enabled: true },
  patterns: [{ name: 'RemapsPileUp', checks: 'Remap', count: 3, within: '24h', recommendedAction: 'CONTACT_SUPPORT' }],
  incidents: [
    {
      name: 'link',
      topologyKey: RACK_LABEL,
      when: "event.checkName == 'LinkError'",
      cause: "event.checkName == 'LinkDown'",
      within: '5s',
    },
  ],
};

export const WARNING = { checkName: 'Remap', isFatal: false, recommendedAction: 'NONE' };

/** The phase that each scene leaves a node in. */
export const FLEET_PHASES = {
  matched: 'needs-attention',
  cause: 'remediating',
  'bystander-1': 'held',
  'bystander-2': 'held',
  'in-maintenance': 'remediating',
} as const;

/** Each is named after the state that it is left in. */
export const MAINTENANCES = ['done', 'running', 'waiting'] as const;

export async function playFleetScenes(rig: Rig) {
  const api = connectApi({ server: rig.serve.url, by: 'operator' });
  const add = (node: string, options?: NodeOptions) => rig.addNode(node, { taints: [FOREIGN_TAINT], ...options });

  async function warn(node: string, times: number) {
    await add(node);
    await rig.send(...Array.from({ length: times }, () => gpuFault(node, WARNING)));
  }
  async function incident() {
    const checks = Object.entries({ cause: 'LinkDown', 'bystander-1': 'LinkError', 'bystander-2': 'LinkError' });
    for (const [node] of checks) await add(node, { labels: { [RACK_LABEL]: 'r7' }, knobs: HANGS });
    await rig.send(...checks.map(([node, checkName]) => gpuFault(node, { checkName })));
    await rig.reaches('cause', 'remediating', 'to finish');
  }
  async function maintain(name: (typeof MAINTENANCES)[number], nodes: string[], options?: NodeOptions, terms = {}) {
    for (const node of nodes) await add(node, options);
    await api.startMaintenance({ name, nodes, action: 'reboot', reason: 'a new kernel', ...terms });
    await until(`the maintenance ${name}`, async () => (await api.getMaintenance({ name })).state === name);
  }

  await Promise.all([
    warn('suspect', 2),
    warn('matched', 3),
    incident(),
    maintain('done', ['maintained']),
    maintain('running', ['in-maintenance', 'next-in-line'], { knobs: HANGS }),
    maintain('waiting', ['not-due'], {}, { notBefore: '30d' }),
  ]);
  await rig.reaches('in-maintenance', 'remediating', 'to finish');
  for (const [node, phase] of Object.entries(FLEET_PHASES)) await rig.reaches(node, phase);
  return { open: Object.keys(FLEET_PHASES), ended: ['maintained'] };
}
