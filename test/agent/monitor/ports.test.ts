import { describe, expect, test } from 'vitest';
import type { Port } from '../../../agent/nic/ports.js';
import { MINUTE, watch } from './support.js';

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
