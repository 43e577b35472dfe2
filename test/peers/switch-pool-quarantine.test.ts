import { test } from 'vitest';
import { ONE_POOL, SWITCH_MS, switchThereAndBack } from './switch/steps.js';

test(
  'in place of fault-quarantine alone, one pool switches there and back',
  () => switchThereAndBack('fault-quarantine alone', ONE_POOL),
  SWITCH_MS,
);
