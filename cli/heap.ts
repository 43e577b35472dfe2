import { setFlagsFromString } from 'node:v8';

/** Under a steady stream of short-lived strings, V8 would let its young generation grow by tens of megabytes. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--optimize-for-size');
}
