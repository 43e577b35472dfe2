import { describe, expect, test } from 'vitest';
import type { GpuLook } from '../../../agent/gpu/query.js';
import { readLinks } from '../../../agent/gpu/smi-output.js';
import { AGENT_DEFAULTS } from '../../../core/detection/settings.js';
import { GPU, gpuXml, linksText } from '../support.js';
import { MINUTE, OTHER, SECOND, watch } from './support.js';

describe("a GPU's state", () => {
  test.for([
    [{}, []],
    [{ gpu_recovery_action: 'Reboot' }, [`fatal recovery_action ${GPU} RESTART_BM`]],
    [{ gpu_recovery_action: 'Drain and Reset' }, [`fatal recovery_action ${GPU} COMPONENT_RESET`]],
    [{ gpu_recovery_action: 'Drain P2P' }, [`fatal recovery_action ${GPU} CONTACT_SUPPORT`]],
    [
      { gpu_recovery_action: 'N/A', performance_state: 'GPU requires reset' },
      [`fatal recovery_action ${GPU} COMPONENT_RESET`],
    ],
    [{ sram_uncorrectable_secded: '2' }, [`fatal ecc_uncorrectable ${GPU} COMPONENT_RESET`]],
    [{ channel_repair_pending: 'Yes' }, [`fatal remap_pending ${GPU} COMPONENT_RESET`]],
    [{ remapped_row_failure: 'Yes' }, [`fatal remap_failed ${GPU} CONTACT_SUPPORT`]],
    [{ sram_threshold_exceeded: 'Yes' }, [`fatal sram_threshold_exceeded ${GPU} CONTACT_SUPPORT`]],
    [{ status: 'Insufficient Resources' }, [`fatal fabric_failed ${GPU} CONTACT_SUPPORT`]],
    [{ summary: 'Unhealthy' }, [`fatal fabric_failed ${GPU} CONTACT_SUPPORT`]],
    [{ summary: 'Limited Capacity' }, [`mild fabric_degraded ${GPU}`]],
    [{ state: 'In Progress', status: 'N/A' }, [`mild fabric_not_ready ${GPU}`]],
    [{ state: 'N/A', dram_uncorrectable: 'Unknown Error', process_name: 'GPU requires reset & <more' }, []],
  ] as const)('%j is %j, and a healthy one clears that even when the agent has lost its state', ([changes, faults]) => {
    const node = watch();
    node.look([gpuXml(GPU, changes)]);
    expect(node.faults()).toEqual(faults);
    node.wait(SECOND);
    node.loseState();
    node.look([gpuXml()]);
    expect(node.faults()).toEqual([]);
  });

  test('is not cleared by a reboot, nor by a value that is missing, and is reported again while it stands', () => {
    const node = watch();
    const failed = () => node.look([gpuXml(GPU, { remapped_row_failure: 'Yes' })]);
    node.lasting(MINUTE, failed);
    node.reboot();
    node.look([gpuXml(GPU, { remapped_row_failure: 'N/A' })]);
    expect(node.faults()).toEqual([`fatal remap_failed ${GPU} CONTACT_SUPPORT`]);
    node.lasting(5 * MINUTE, failed);
    expect(node.events.filter(({ isFatal }) => isFatal)).toHaveLength(3);
  });

  test('of slowdown is fatal only once it has lasted without a break', () => {
    const node = watch();
    const slow = () => node.look([gpuXml(GPU, { clocks_event_reason_hw_slowdown: 'Active' })]);
    node.lasting(9 * MINUTE, slow);
    node.look([gpuXml()]);
    node.lasting(9 * MINUTE, slow);
    expect(node.faults()).toEqual([`mild hw_slowdown ${GPU}`]);
    node.restart();
    node.lasting(MINUTE, slow);
    expect(node.faults()).toEqual([`fatal hw_slowdown ${GPU} CONTACT_SUPPORT`]);
  });

  test('has fewer NVLinks than it had or than its peers have, unless MIG has turned them off', () => {
    const node = watch();
    const look = (first: string, second: string, changes = {}) =>
      node.lasting(5 * MINUTE, () =>
        node.look([gpuXml(GPU, changes), gpuXml(OTHER)], { links: readLinks(first + second) }),
      );
    look(linksText(GPU, 17, 1), linksText(OTHER, 18));
    expect(node.faults()).toEqual([`fatal nvlink_down ${GPU} CONTACT_SUPPORT`]);
    look(linksText(GPU, 0, 18), linksText(OTHER, 18), { current_mig: 'Enabled' });
    expect(node.faults()).toEqual([]);
    node.reboot();
    look('', `${linksText(OTHER, 0)}NVML: Unable to retrieve NVLink information as all links are inActive`);
    expect(node.faults()).toEqual([`fatal nvlink_down ${OTHER} CONTACT_SUPPORT`]);
  });

  test('may have no NVLink up on a card with no bridge', () => {
    const node = watch();
    const cards = [GPU, OTHER].map((gpu) => gpuXml(gpu, { product_name: 'NVIDIA A100 80GB PCIe', state: 'N/A' }));
    node.lasting(60 * MINUTE, () =>
      node.look(cards, { links: readLinks(linksText(GPU, 0, 12) + linksText(OTHER, 12)) }),
    );
    expect(node.faults()).toEqual([]);
  });
});

describe('the number of GPUs', () => {
  const both = [gpuXml(), gpuXml(OTHER)];
  const bus = (uses: Record<string, 'ours' | 'elsewhere' | 'unbound'>) => new Map(Object.entries(uses));

  test.for<[string, string[], Partial<GpuLook>, string[]]>([
    ['one is not listed', [gpuXml()], {}, [`fatal gpu_missing ${OTHER} RESTART_BM`]],
    ['they have other addresses', [gpuXml('0001:00:00'), gpuXml('0002:00:00')], {}, []],
    ['one is passed to a virtual machine', [gpuXml()], { bus: bus({ [GPU]: 'ours', [OTHER]: 'elsewhere' }) }, []],
    [
      'the driver is away',
      [],
      { outcome: 'failed', bus: bus({ [GPU]: 'ours', [OTHER]: 'ours' }) },
      ['mild nvidia_smi_failed'],
    ],
    [
      'they are display cards, and the driver is away',
      [],
      { outcome: 'failed', bus: bus({ [GPU]: 'unbound', [OTHER]: 'unbound', '0000:01:00': 'unbound' }) },
      ['mild nvidia_smi_failed'],
    ],
    ['nvidia-smi hangs', [], { outcome: 'hung' }, ['fatal nvidia_smi_hung CONTACT_SUPPORT']],
    [
      'one cannot be reached',
      [],
      { outcome: 'failed', unreachable: [OTHER] },
      [`fatal gpu_missing ${OTHER} RESTART_BM`, 'mild nvidia_smi_failed'],
    ],
    [
      'one has left the bus',
      [],
      { outcome: 'absent', bus: bus({ [GPU]: 'ours' }) },
      [`fatal gpu_missing ${OTHER} RESTART_BM`, 'mild nvidia_smi_failed'],
    ],
  ])('is held against what the machine had before its reboot, when %s', ([, xml, look, faults]) => {
    const node = watch();
    node.look(both);
    node.reboot();
    node.look(xml, look);
    expect(node.faults().join()).not.toContain('fatal');
    node.lasting(5 * MINUTE, () => node.look(xml, look));
    expect(node.faults()).toEqual(faults);
    node.look(both);
    expect(node.faults()).toEqual([]);
  });

  test('may be low for as long as a reset takes, while the GPU is on the bus', () => {
    const node = watch();
    node.look(both);
    node.lasting(MINUTE, () => node.look([gpuXml()], { bus: bus({ [GPU]: 'ours', [OTHER]: 'ours' }) }));
    expect(node.faults()).toEqual([`mild gpu_missing ${OTHER}`]);
  });

  test('stays too low when the agent forgets what it was', () => {
    const node = watch();
    node.look(both);
    node.lasting(MINUTE, () => node.look([gpuXml()]));
    node.loseState();
    node.look([gpuXml()]);
    expect(node.faults()).toEqual([`fatal gpu_missing ${OTHER} RESTART_BM`]);
  });

  test('is held against the bus and the config, and a machine with none is fine', () => {
    const settings = { gpus: { ...AGENT_DEFAULTS.gpus, expected: 2 } };
    const [short, plain] = [watch(settings), watch(settings)];
    short.lasting(2 * MINUTE, () => short.look([gpuXml()], { bus: bus({ [GPU]: 'ours', [OTHER]: 'ours' }) }));
    expect(short.faults()).toEqual([
      'fatal gpu_count_low CONTACT_SUPPORT',
      `fatal gpu_missing ${OTHER} CONTACT_SUPPORT`,
    ]);
    for (const outcome of ['absent', 'no-devices', 'failed'] as const)
      plain.lasting(MINUTE, () => plain.look([], { outcome }));
    expect(plain.events).toEqual([]);
  });
});
