import { join } from 'node:path';
import { matchesGlob } from '../../core/selector.js';
import { namesIn, targetOf, valueIn } from '../sysfs.js';

/** An InfiniBand or RoCE port as sysfs shows it. A value that could not be read is undefined. */
export interface Port {
  device: string;
  number: string;
  /** The card's PCI address and model. */
  pci?: string;
  model?: string;
  isEthernet: boolean;
  /** Such as `4: ACTIVE` and `5: LinkUp`. */
  state?: string;
  physical?: string;
  counters: Record<string, number>;
}

export interface PortLook {
  ports: Port[];
  /** Of the cards that were asked about, those that are on the bus. */
  cards: Map<string, 'driven' | 'driverless'>;
}

const IFF_UP = 1;
const [MINUTE, HOUR] = [60_000, 3_600_000];

/** A counter is a finding if it rises by more than `limit` within `window`. */
export const COUNTERS = {
  link_downed: { folder: 'counters', limit: 2, window: 30 * MINUTE },
  local_link_integrity_errors: { folder: 'counters', limit: 2, window: HOUR },
  excessive_buffer_overrun_errors: { folder: 'counters', limit: 2, window: HOUR },
  symbol_error: { folder: 'counters', limit: 120, window: HOUR },
  link_error_recovery: { folder: 'counters', limit: 5, window: MINUTE },
  port_rcv_errors: { folder: 'counters', limit: 600, window: MINUTE },
  port_xmit_discards: { folder: 'counters', limit: 6000, window: MINUTE },
  local_ack_timeout_err: { folder: 'hw_counters', limit: 60, window: MINUTE },
  roce_slow_restart: { folder: 'hw_counters', limit: 600, window: MINUTE },
};

/** `known` are the PCI addresses of the cards that the machine has had. */
export async function lookAtPorts(sysfs: string, ignored: string[], known: string[]): Promise<PortLook> {
  const ports = await readPorts(sysfs, ignored);
  const cards: PortLook['cards'] = new Map();
  for (const address of known.filter((pci) => !ports.some((port) => port.pci === pci))) {
    const files = await namesIn(sysfs, 'bus/pci/devices', address);
    if (files.length > 0) cards.set(address, files.includes('driver') ? 'driven' : 'driverless');
  }
  return { ports, cards };
}

async function readPorts(sysfs: string, ignored: string[]): Promise<Port[]> {
  const root = join(sysfs, 'class/infiniband');
  const ports: Port[] = [];
  for (const device of await namesIn(root)) {
    // Virtual functions come and go with pods.
    if (isIgnored(device, ignored) || (await namesIn(root, device, 'device/physfn')).length > 0) continue;
    const card = {
      device,
      pci: await targetOf(root, device, 'device'),
      model: await valueIn(root, device, 'board_id'),
    };
    for (const number of await namesIn(root, device, 'ports')) {
      const port = { ...card, number, ...(await readPort(join(root, device, 'ports', number))) };
      const isOff =
        port.isEthernet && /DOWN/.test(port.state ?? '') && (await isSwitchedOff(join(root, device, 'device')));
      ports.push(isOff ? { ...port, state: undefined } : port);
    }
  }
  return ports;
}

export function isIgnored(device: string, ignored: string[]): boolean {
  return ignored.some((glob) => matchesGlob(glob, device));
}

async function readPort(folder: string): Promise<Omit<Port, 'device' | 'number'>> {
  const state = await valueIn(folder, 'state');
  const physical = await valueIn(folder, 'phys_state');
  const isEthernet = (await valueIn(folder, 'link_layer')) === 'Ethernet';
  const counters: Port['counters'] = {};
  for (const [name, counter] of Object.entries(COUNTERS)) {
    // One that the port lacks reads `N/A (no PMA)`.
    const value = await valueIn(folder, counter.folder, name);
    if (value && /^\d+$/.test(value)) counters[name] = Number(value);
  }
  return { state, physical, isEthernet, counters };
}

/** Whether the card's interfaces are all down by order, or in a pod's namespace. Its link then tells nothing. */
async function isSwitchedOff(card: string): Promise<boolean> {
  if (!(await namesIn(card)).includes('net')) return false;
  for (const name of await namesIn(card, 'net')) {
    if (Number((await valueIn(card, 'net', name, 'flags')) ?? IFF_UP) & IFF_UP) return false;
  }
  return true;
}
