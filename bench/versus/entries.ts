/** Who takes part in which rows, and what Lazaret aims for against each. */
import { bare } from '../contenders/bare/index.js';
import type { Contender } from '../contenders/contender.js';
import { direct } from '../contenders/direct.js';
import { lazaret } from '../contenders/lazaret.js';
import { nvsentinel } from '../contenders/nvsentinel.js';
import { BACKLOG } from './rows/backlog.js';
import { LAST_CORDON, LAST_REQUEST } from './rows/burst.js';
import { PEAK_MEMORY } from './rows/memory.js';
import { ONE_CORDON } from './rows/one-cordon.js';
import { ONE_DRAIN } from './rows/one-drain.js';

export const ROWS = ['burst-cordon', 'burst-request', 'one-cordon', 'one-drain', 'backlog', 'memory'] as const;
export type Row = (typeof ROWS)[number];

export interface Entry {
  contender: Contender;
  rows: readonly Row[];
}

export interface Rival extends Entry {
  /** The figures to compare, each with the most that Lazaret's may be as a multiple, or null for no target. */
  atMost: Record<string, number | null>;
}

export const OURS: Entry = { contender: lazaret, rows: ROWS };

export const NVSENTINEL: Rival = {
  contender: nvsentinel,
  rows: ROWS,
  atMost: {
    [LAST_CORDON]: 0.25,
    [LAST_REQUEST]: 1.75,
    [ONE_CORDON]: 4,
    [ONE_DRAIN]: 0.067,
    [BACKLOG]: 0.01,
    [PEAK_MEMORY]: 1,
    'CPU per node to its request, all, ms': null,
  },
};

export const DIRECT: Rival = {
  contender: direct,
  rows: ['burst-cordon', 'one-cordon', 'one-drain'],
  atMost: { [LAST_CORDON]: 5, [ONE_CORDON]: null, [ONE_DRAIN]: 1 },
};

export const BARE: Rival = {
  contender: bare,
  rows: ['burst-cordon', 'one-cordon'],
  atMost: { [LAST_CORDON]: 1.25, [ONE_CORDON]: 1.5 },
};
