import { NEVER, type Stamp } from '../core/stamp.js';
import type { GpuFaults } from './gpu/logged-faults.js';
import type { KnownGpus } from './gpu/inventory.js';
import type { KnownPorts } from './nic/observe.js';
import type { StandingFaults } from './standing.js';

/** What the agent carries over a restart. Losing it never clears a fault. */
export interface Memory {
  /** Empty until the agent has run on this machine. */
  bootId: string;
  /** Of the last record that was read in this boot. */
  sequence: number;
  /** Each event's stamp is later than the one before, whatever the clock does. */
  lastStamp: Stamp;
  logged: GpuFaults;
  standing: StandingFaults;
  gpus: KnownGpus;
  ports: KnownPorts;
}

export function emptyMemory(): Memory {
  return {
    bootId: '',
    sequence: -1,
    lastStamp: NEVER,
    logged: {},
    standing: {},
    gpus: {},
    ports: {},
  };
}
