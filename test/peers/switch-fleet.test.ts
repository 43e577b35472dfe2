import { test } from 'vitest';
import { WHOLE_FLEET, SWITCH_MS, switchThereAndBack } from './switch/steps.js';

test(
  'the whole fleet switches, and switches back',
  () => switchThereAndBack('all three modules', WHOLE_FLEET),
  SWITCH_MS,
);
