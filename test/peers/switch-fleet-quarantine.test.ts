import { test } from 'vitest';
import { WHOLE_FLEET, SWITCH_MS, switchThereAndBack } from './switch/steps.js';

test(
  'in place of fault-quarantine alone, the whole fleet switches, and switches back',
  () => switchThereAndBack('fault-quarantine alone', WHOLE_FLEET),
  SWITCH_MS,
);
