import { test } from 'vitest';
import { POOL_THEN_FLEET, SWITCH_MS, switchThereAndBack } from './switch/steps.js';

test(
  'one pool switches there and back, then again, and then the rest',
  () => switchThereAndBack('all three modules', POOL_THEN_FLEET),
  SWITCH_MS,
);
