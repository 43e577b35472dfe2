import type { NamedCode } from '../../core/detection/codes.js';
import { formatDuration } from '../../core/duration.js';
import { entity, type Observation } from '../finding.js';
import { COUNTERS, isIgnored, type Port, type PortLook } from './ports.js';

type Place = Pick<Port, 'device' | 'number' | 'isEthernet'>;

/** A counter's last value, from when to when it was watched, and when it rose by how much. */
interface Watched {
  value: number;
  since: number;
  seenAt: number;
  rises: [at: number, by: number][];
}

interface KnownPort extends Place {
  pci?: string;
  wasUp?: true;
  /** Undefined until it has been up in this boot. */
  isUp?: boolean;
  /** How often it was seen to go down. */
  downs?: number;
  counters: Record<string, Watched>;
}

/** By `device/number`. It outlasts reboots, or a port that stays down would count as never cabled. */
export type KnownPorts = Record<string, KnownPort>;

/** Rises that are closer than this share of the window are booked as one. */
const GRAIN = 1 / 30;
/** What a port is given after a boot, or while its driver is being replaced. */
const COMING_UP_MS = 5 * 60_000;

/** Also brings `known` up to date. */
export function observePorts(
  { ports, cards }: PortLook,
  known: KnownPorts,
  ignored: string[],
  now: number,
): Observation[] {
  const names = new Set(ports.map(nameOf));
  const newcomers = ports.filter((port) => !known[nameOf(port)]);
  const absent = Object.values(known).filter((port) => !names.has(nameOf(port)));
  const ofAbsent = absent.flatMap((port): Observation[] => {
    const isRenamed = newcomers.some(({ pci, number }) => pci && pci === port.pci && number === port.number);
    if (port.wasUp && !isRenamed && !isIgnored(port.device, ignored)) {
      const card = cards.get(port.pci ?? '');
      // A card that has a driver and shows no port is in a pod's namespace, or in a virtual machine.
      if (card === 'driven') return [];
      const missing = about(port, 'port_missing', true, `${port.device} is no longer in sysfs`);
      return [{ ...missing, lasting: card || port.isUp === undefined ? COMING_UP_MS : undefined }];
    }
    delete known[nameOf(port)];
    const keys = ['port_missing', 'port_down', 'port_not_active', 'port_unused', ...Object.keys(COUNTERS).map(keyOf)];
    return (keys as NamedCode[]).map((key) => ({ ...about(port, key, false, ''), isRelative: true }));
  });
  const ofPresent = ports.flatMap((port) => {
    const { device, number, isEthernet, pci } = port;
    const memory = (known[nameOf(port)] ??= { device, number, isEthernet, pci, counters: {} });
    return [
      about(port, 'port_missing', false, ''),
      ...observeState(port, memory, ports),
      ...observeCounters(port, memory, now),
    ];
  });
  return [...ofAbsent, ...ofPresent];
}

/** After a reboot the counters start again, and a port that comes up late has not flapped. */
export function forgetCounters(known: KnownPorts): void {
  for (const port of Object.values(known)) Object.assign(port, { counters: {}, isUp: undefined });
}

/** Most machines have ports with no cable, so only one that has been up can be down. */
function observeState(port: Port, memory: KnownPort, all: Port[]): Observation[] {
  if (!port.state) return [];
  const isUp = isActive(port);
  if (memory.isUp && !isUp) memory.downs = (memory.downs ?? 0) + 1;
  if (isUp || memory.isUp) Object.assign(memory, { isUp, wasUp: true });
  const lasting = memory.isUp === undefined ? COMING_UP_MS : undefined;
  const text = `${port.device} port ${port.number} is ${[port.state, port.physical].filter(Boolean).join(', ')}`;
  const peers = all.filter(({ model, isEthernet }) => model === port.model && isEthernet === port.isEthernet);
  const isOdd = !memory.wasUp && peers.filter(isActive).length > peers.length / 2;
  const hasLink = !/DOWN/i.test(port.state);
  return [
    about(port, 'port_unused', isOdd, text),
    ...(isUp || (memory.wasUp && !hasLink) ? [{ ...about(port, 'port_down', !isUp, text), lasting }] : []),
    ...(isUp || (memory.wasUp && hasLink) ? [about(port, 'port_not_active', !isUp, text)] : []),
  ];
}

function observeCounters(port: Port, memory: KnownPort, now: number): Observation[] {
  // An Ethernet port also counts the times that it was switched off, as for each pod that is given it.
  const downs = (port.isEthernet ? undefined : port.counters.link_downed) ?? memory.downs ?? 0;
  const values: Port['counters'] = { ...port.counters, link_downed: downs };
  return Object.entries(COUNTERS).flatMap(([name, { limit, window }]) => {
    const value = values[name];
    if (value === undefined) return [];
    const watched = (memory.counters[name] ??= { value, since: now, seenAt: now, rises: [] });
    const total = book(watched, value, window, now);
    const text = `${name} of ${port.device} port ${port.number} rose by ${total} within ${formatDuration(window)}`;
    if (total > limit) return [about(port, keyOf(name), Boolean(memory.wasUp), text)];
    // A rate is over once a whole window has passed well below it.
    return now - watched.since >= window && total <= limit / 2 ? [about(port, keyOf(name), false, text)] : [];
  });
}

/** Returns how much the counter has risen within the window. */
function book(watched: Watched, value: number, window: number, now: number): number {
  const last = watched.rises.at(-1);
  // A counter that falls was set back by someone. Of a rise while the agent was away, nobody knows the rate.
  const rise = now - watched.seenAt > 2 * window ? 0 : Math.max(0, value - watched.value);
  if (last && now - last[0] < window * GRAIN) last[1] += rise;
  else if (rise > 0) watched.rises.push([now, rise]);
  Object.assign(watched, { value, seenAt: now, rises: watched.rises.filter(([at]) => now - at < window) });
  return watched.rises.reduce((sum, [, by]) => sum + by, 0);
}

function keyOf(counter: string): NamedCode {
  return counter === 'link_downed' ? 'port_flapping' : (counter as NamedCode);
}

function isActive({ state = '' }: Port): boolean {
  return /ACTIVE/i.test(state);
}

function nameOf({ device, number }: Place): string {
  return `${device}/${number}`;
}

function about({ device, number, isEthernet }: Place, key: NamedCode, bad: boolean, text: string): Observation {
  const check = `${isEthernet ? 'Ethernet' : 'InfiniBand'}${key in COUNTERS ? 'Degradation' : 'State'}Check`;
  return { key, check, bad, text, entities: [...entity('NIC', device), ...entity('NICPort', number)] };
}
