import { describe, expect, test } from 'vitest';
import type { GpuLook } from '../../agent/gpu/query.js';
import { readLinks, XmlOutput, type GpuState } from '../../agent/gpu/smi-output.js';
import { emptyMemory, type Memory } from '../../agent/memory.js';
import { Monitor } from '../../agent/monitor.js';
import type { Port, PortLook } from '../../agent/nic/ports.js';
import type { EventInput } from '../../client/send.js';
import { AGENT_DEFAULTS, type AgentSettings } from '../../core/detection/settings.js';
import type { HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import { emptyLedger } from '../../core/ledger.js';
import { parseEvents } from '../../ingest/parse/events.js';
import { matched, oneByOne, PACKS } from '../core/patterns/support.js';
import { brief, GPU, gpuXml, linksText, recoveryLine, smiXml, xid } from './support.js';

const [SECOND, MINUTE] = [1000, 60_000];
const OTHER = '0000:5e:00';

/** A monitor whose events go through ingest's parser and the real fold. */
function watch(settings: Partial<AgentSettings> = {}) {
  const events: EventInput[] = [];
  let [now, boots, sequence, memory] = [Date.UTC(2026, 0), 1, 0, emptyMemory()];
  let monitor: Monitor;
  function start(kept: Memory) {
    memory = JSON.parse(JSON.stringify(kept));
    const machine = { node: 'n1', bootId: `boot-${boots}`, bootedAt: now - MINUTE };
    monitor = new Monitor(machine, memory, { ...AGENT_DEFAULTS, ...settings }, (event) => events.push(event));
    monitor.begin(now);
  }
  start(memory);
  const node = {
    events,
    wait: (milliseconds: number) => void ((now += milliseconds), monitor.flush(now)),
    restart: () => start(memory),
    loseState: () => start(emptyMemory()),
    reboot: () => (boots++, start(memory)),
    log(...texts: string[]) {
      for (const text of texts) {
        const finding = monitor.read({ text, sequence: ++sequence, uptime: 0, isKernels: true });
        if (finding) monitor.log(finding, sequence, now);
        monitor.flush(now);
      }
    },
    look(xml: string[], more: Partial<GpuLook> = {}, logReadTo = sequence) {
      const gpus: GpuState[] = [];
      new XmlOutput((gpu) => gpus.push(gpu)).write(smiXml(...xml));
      const look: GpuLook = { outcome: 'answered', problem: '', gpus, unreachable: [], links: new Map(), ...more };
      monitor.judgeGpus(monitor.observeGpus(look), logReadTo, now);
    },
    /** Looks, and again after that time. */
    lasting(time: number, look: () => unknown) {
      look();
      node.wait(time);
      look();
    },
    ports: (...ports: Port[]) => monitor.judgePorts({ ports, cards: node.cards }, now),
    cards: new Map() as PortLook['cards'],
    patterns: () => matched(oneByOne(parseEvents(Buffer.from(JSON.stringify(events))) as HealthEvent[], PACKS)).sort(),
    faults() {
      const parsed = events.length > 0 ? parseEvents(Buffer.from(JSON.stringify(events))) : [];
      const { faults } = fold(emptyLedger('n1'), parsed as HealthEvent[], ['GPU_UUID']);
      return faults.map(({ event }) => brief({ ...event, customRecommendedAction: undefined })).sort();
    },
  };
  return node;
}

describe('a fault of the log', () => {
  test('outlasts a restart, a lost state and a state that was well all along, and ends with a new boot ID', () => {
    const node = watch();
    node.log(xid(109), 'EXT4-fs (sda1): Remounting filesystem read-only');
    for (const happening of [() => undefined, node.restart, node.loseState]) {
      node.wait(SECOND);
      happening();
      node.look([gpuXml()]);
      expect(node.faults()).toEqual([`fatal 109 ${GPU} COMPONENT_RESET`, 'fatal filesystem_read_only sda1 RESTART_BM']);
    }
    node.reboot();
    expect(node.faults()).toEqual([]);
  });

  test('is cleared by a boot after which the clock is behind, and stands if the new boot logs it again', () => {
    const node = watch();
    node.log(xid(79), xid(48, 'x', OTHER));
    node.wait(-600 * MINUTE);
    node.reboot();
    node.log(xid(79));
    expect(node.faults()).toEqual([`fatal 79 ${GPU} RESTART_BM`]);
  });

  test.for([
    { gpu_recovery_action: 'Reset' },
    { remapped_row_pending: 'Yes', gpu_recovery_action: 'N/A' },
    { dram_uncorrectable: '1' },
  ])('ends with a reset by hand, for that GPU alone, once the state has shown %j and shows it no more', (sick) => {
    const node = watch();
    node.log(xid(48), xid(48), xid(63), xid(109, 'x', OTHER));
    node.look([gpuXml(GPU, sick), gpuXml(OTHER)]);
    node.restart();
    node.look([], { outcome: 'failed' });
    expect(node.faults()).toContain(`fatal 48 ${GPU} COMPONENT_RESET`);
    node.look([gpuXml(), gpuXml(OTHER)]);
    node.wait(MINUTE);
    expect(node.faults()).toEqual([`fatal 109 ${OTHER} COMPONENT_RESET`]);
  });

  test('is not ended by a state that says nothing, by the log, or by a look that began before it', () => {
    const node = watch();
    node.look([gpuXml()]);
    node.log(xid(119), recoveryLine('0x1 (GPU Reset Required)'));
    node.look([gpuXml()], {}, 0);
    node.log(recoveryLine('0x0 (None)'));
    node.look([gpuXml(GPU, { gpu_recovery_action: 'Unknown Error' })]);
    expect(node.faults()).toEqual([`fatal 119 ${GPU} COMPONENT_RESET`, `fatal 154 ${GPU} COMPONENT_RESET`]);
    node.look([gpuXml()]);
    expect(node.faults()).toEqual([]);
  });

  test('is not ended by passing its GPU to a virtual machine', () => {
    const node = watch();
    node.look([gpuXml()]);
    node.log(xid(79));
    node.look([], { outcome: 'failed', unreachable: [GPU] });
    node.look([], { outcome: 'failed', bus: new Map([[GPU, 'elsewhere']]) });
    expect(node.faults()).toContain(`fatal 79 ${GPU} RESTART_BM`);
  });

  test('comes back at once after a clear, and its earlier repeats do not bring it back', () => {
    const node = watch();
    node.log(xid(119), xid(119), recoveryLine('0x1 (GPU Reset Required)'));
    node.look([gpuXml()]);
    expect(node.faults()).toEqual([]);
    node.log(xid(119));
    expect(node.faults()).toEqual([`fatal 119 ${GPU} COMPONENT_RESET`]);
  });

  test('asks for what the driver names, before or after it, in the log or in the state', () => {
    const node = watch();
    node.look([gpuXml(), gpuXml(OTHER)]);
    node.log(xid(119), xid(13), recoveryLine('0x2 (Node Reboot Required)'), xid(120), xid(79, 'x', OTHER));
    node.look([gpuXml(GPU, { gpu_recovery_action: 'Reboot' }), gpuXml(OTHER, { gpu_recovery_action: 'Reset' })]);
    expect(node.faults()).toEqual([
      `fatal 119 ${GPU} RESTART_BM`,
      `fatal 120 ${GPU} RESTART_BM`,
      `fatal 154 ${GPU} RESTART_BM`,
      `fatal 79 ${OTHER} COMPONENT_RESET`,
      `fatal recovery_action ${GPU} RESTART_BM`,
      `fatal recovery_action ${OTHER} COMPONENT_RESET`,
      `mild 13 ${GPU}`,
    ]);
  });

  test('in a flood goes out at once and then in sums, and hides no other', () => {
    const node = watch();
    for (let second = 0; second < 30; second++) {
      node.log(
        ...Array.from({ length: 600 }, (_, sm) => xid(13, `Graphics SM Warp Exception on (GPC 1, TPC 2, SM ${sm}): x`)),
      );
      if (second === 4) node.log(xid(48), xid(13, 'x', OTHER));
      expect(node.events.filter(({ isFatal }) => isFatal)).toHaveLength(second < 4 ? 0 : 1);
      node.wait(SECOND);
    }
    const counts = node.events.map(({ metadata }) => Number(metadata?.count));
    expect(counts).toEqual([1, 1, 1, 5999, 6000, 6000]);
    expect(node.events[0]?.id).toBe('boot-1:1');
  });

  test.for([
    [1, 'RepeatedXID13OnSameGPCAndTPC'],
    [8, 'RepeatedXID13OnDifferentGPCAndTPC'],
  ] as const)('in two floods over %i units matches %s', ([units, pattern]) => {
    const node = watch();
    const lines = Array.from(
      { length: 41 },
      (_, line) => `(GPC ${Math.max(0, line - 1) % units}, TPC 0, SM ${line % 2})`,
    );
    for (const pause of [10 * MINUTE, 10 * SECOND]) {
      node.log(...lines.map((place) => xid(13, `Graphics SM Warp Exception on ${place}: x`)));
      node.wait(10 * SECOND);
      node.wait(pause);
    }
    expect(node.patterns()).toEqual([pattern]);
  });

  test('counts for a pattern as often as it was logged, although it is summed up', () => {
    const node = watch();
    const line = xid(74, 'NVLink: fatal error detected on link 3(0x11, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)');
    node.log(line, line, line);
    expect(node.patterns()).toEqual([]);
    node.wait(10 * SECOND);
    expect([node.events.length, node.patterns()]).toEqual([2, ['XID74Reg0ECCParityError']]);
  });
});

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

describe('a port', () => {
  const port = (device: string, more: Partial<Port> = {}): Port => ({
    ...{ device, number: '1', pci: device, isEthernet: false, state: '4: ACTIVE', physical: '5: LinkUp', counters: {} },
    ...more,
  });
  const DOWN = { state: '1: DOWN', physical: '2: Polling' };

  test('that was up is fatal once it stays down, through a reboot and a lost state, until it is up', () => {
    const node = watch();
    node.ports(port('mlx5_0'));
    node.ports(port('mlx5_0', DOWN));
    expect(node.faults()).toEqual(['mild port_down mlx5_0 1']);
    for (const happening of [() => undefined, node.reboot, node.loseState]) {
      happening();
      node.lasting(MINUTE, () => node.ports(port('mlx5_0', DOWN)));
      expect(node.faults()).toEqual(['fatal port_down mlx5_0 1 CONTACT_SUPPORT']);
    }
    node.ports(port('mlx5_0'));
    expect(node.faults()).toEqual([]);
  });

  test('that was never up is not fatal, and is pointed out where most like it are up', () => {
    const node = watch();
    const ports = [port('a'), port('b'), port('c', DOWN), port('d', { ...DOWN, isEthernet: true })];
    node.lasting(60 * MINUTE, () => node.ports(...ports));
    expect(node.faults()).toEqual(['mild port_unused c 1']);
  });

  test('that waits for its subnet manager is given minutes', () => {
    const node = watch();
    node.ports(port('a'));
    node.lasting(4 * MINUTE, () => node.ports(port('a', { state: '2: INIT' })));
    expect(node.faults()).toEqual(['mild port_not_active a 1']);
  });

  test('is missing if its card is gone, but not if it has another name', () => {
    const node = watch();
    node.ports(port('a'), port('b', { isEthernet: true }));
    node.lasting(MINUTE, () => node.ports(port('ibp26s0', { pci: 'a' })));
    expect(node.faults()).toEqual(['fatal port_missing b 1 CONTACT_SUPPORT']);
    expect(node.events.at(-1)?.checkName).toBe('EthernetStateCheck');
  });

  test('is given minutes after a boot and while its driver is away, and is not missed while a pod has it', () => {
    const node = watch();
    node.ports(port('a'), port('b'), port('c'));
    node.reboot();
    node.cards.set('b', 'driverless').set('c', 'driven');
    node.lasting(4 * MINUTE, () => node.ports(port('a', DOWN)));
    expect(node.faults()).toEqual(['mild port_down a 1', 'mild port_missing b 1']);
    node.lasting(MINUTE, () => node.ports(port('a', DOWN)));
    expect(node.faults()).toEqual(['fatal port_down a 1 CONTACT_SUPPORT', 'fatal port_missing b 1 CONTACT_SUPPORT']);
  });

  test('flaps if it goes down three times in half an hour, by its counter or by sight, and recovers when it is calm', () => {
    const node = watch();
    const look = (downs: number, more = {}) => (
      node.wait(MINUTE),
      node.ports(port('a', { counters: { link_downed: 40 + downs } }), port('b', more))
    );
    for (const downs of [0, 1, 2]) for (const state of [{}, downs < 2 ? DOWN : {}]) look(downs, state);
    expect(node.faults()).toEqual([]);
    look(3, DOWN);
    look(3);
    expect(node.faults()).toEqual([
      'fatal port_flapping a 1 CONTACT_SUPPORT',
      'fatal port_flapping b 1 CONTACT_SUPPORT',
    ]);
    node.loseState();
    look(3);
    expect(node.faults()).toHaveLength(2);
    for (let minute = 0; minute < 30; minute++) look(3);
    expect(node.faults()).toEqual([]);
  });

  test('counts its errors by their rate: not a high value, a counter set back, or a slow rise', () => {
    const node = watch();
    const look = (symbol_error: number, pause = MINUTE) => (
      node.wait(pause),
      node.ports(port('a', { counters: { symbol_error } }))
    );
    for (const value of [60_000, 60_001, 0, 100]) look(value);
    look(200, 61 * MINUTE);
    look(900, 600 * MINUTE);
    expect(node.faults()).toEqual([]);
    look(1021);
    expect(node.faults()).toEqual(['mild symbol_error a 1']);
  });
});
