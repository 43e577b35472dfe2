import type { StringMap } from '../../../core/kubernetes.js';

export interface DemoNode {
  name: string;
  labels: StringMap;
}

export const DEMO_AGENT = 'demo-monitor';
export const DEMO_NAMESPACE = 'demo';

const POOL = 'pool=demo';
const RACKS = 8;
const TRAYS = 18;

export function demoNode(rack: number, tray: number): string {
  return `demo-r${rack}-${String(tray).padStart(2, '0')}`;
}

export const DEMO_NODES: DemoNode[] = Array.from({ length: RACKS * TRAYS }, (_, index) => {
  const rack = Math.floor(index / TRAYS) + 1;
  const zone = rack <= RACKS / 2 ? 'demo-a' : 'demo-b';
  const labels = { pool: 'demo', rack: `r${rack}`, 'topology.kubernetes.io/zone': zone };
  return { name: demoNode(rack, (index % TRAYS) + 1), labels };
});

/** Each is for these racks alone, so that the sandbox's other nodes behave the same with and without them. */
export const DEMO_SETTINGS = {
  breaker: { duration: '30s', nodeSelector: 'nvidia.com/gpu.present=true,pool!=demo' },
  budgets: [
    { name: 'fleet', selector: 'pool!=demo', maxDisrupting: '10%', maxUnhealthy: '20%' },
    { name: 'demo-fleet', selector: POOL, maxQuarantined: '15%', maxDisrupting: 8 },
    { name: 'demo-racks', selector: POOL, topologyKey: 'rack', maxDisrupting: 1 },
  ],
  incidents: [
    {
      name: 'nvlink',
      topologyKey: 'rack',
      when: `event.agent == '${DEMO_AGENT}' && event.checkName == 'GpuNvlinkWatch'`,
      within: '5s',
    },
  ],
  drain: { policies: [{ namespace: DEMO_NAMESPACE, podSelector: 'app=chat', mode: 'Immediate', timeout: '5s' }] },
};
