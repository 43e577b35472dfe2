import { setFlagsFromString } from 'node:v8';

/** Under a steady stream of short-lived strings, V8 would let its young generation grow by tens of megabytes. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--optimize-for-size');
}

/** V8's optimising compilers take some 8 MB once they have run, and a process that mostly waits gains nothing by them. */
export function forgoOptimising(): void {
  setFlagsFromString('--no-opt');
  setFlagsFromString('--no-maglev');
}
