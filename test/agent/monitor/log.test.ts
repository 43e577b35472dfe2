import { describe, expect, test } from 'vitest';
import { GPU, gpuXml, recoveryLine, xid } from '../support.js';
import { MINUTE, OTHER, SECOND, watch } from './support.js';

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
