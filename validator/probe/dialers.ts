import PQueue from 'p-queue';
import { messageOf } from '../../core/text.js';
import { PODS, type FullPod } from '../objects.js';
import { troubleWith } from './listeners.js';
import { dialerPod, EXIT, TRIES, type DialOrder } from './pods.js';
import type { Probe } from './probe.js';

/** The addresses that did not answer, or why nothing is known. */
export type DialOutcome = { failed: string[] } | { trouble: string };

const CONCURRENT_CREATES = 16;

/** Runs one pod for each order, and returns the outcomes in the same order. */
export async function dial(probe: Probe, orders: DialOrder[]): Promise<DialOutcome[]> {
  const dialers = orders.map((order) => ({ order, pod: dialerPod(probe, `dialer-${probe.nextNumber()}`, order) }));
  const refusals = await new PQueue({ concurrency: CONCURRENT_CREATES }).addAll(
    dialers.map(
      ({ pod }) =>
        () =>
          probe.create(PODS, pod).then(() => undefined, messageOf),
    ),
  );
  const outcomesIn = (pods: FullPod[]): (DialOutcome | undefined)[] => {
    const byName = new Map(pods.map((pod) => [pod.metadata.name, pod]));
    return dialers.map(({ order, pod: { metadata } }, index) => {
      const [refusal, pod] = [refusals[index], byName.get(metadata.name)];
      if (refusal) return { trouble: `the dialer was refused: ${refusal.replaceAll(metadata.name, 'dialer')}` };
      return pod ? outcomeOf(pod, order.addresses) : { trouble: 'the dialer was deleted' };
    });
  };
  const { timeout, dialTimeout } = probe.settings;
  const pods = await probe.awaitPods(
    (found) => outcomesIn(found).filter((outcome) => !outcome).length,
    timeout + TRIES * (dialTimeout + 1000),
  );
  return outcomesIn(pods).map((outcome) => outcome ?? { trouble: 'the dialer gave no result in time' });
}

/** Undefined while the pod is still at work. */
export function outcomeOf(pod: FullPod, addresses: string[]): DialOutcome | undefined {
  const end = pod.status?.containerStatuses?.[0]?.state?.terminated;
  if (!end) {
    const trouble = troubleWith(pod);
    return trouble ? { trouble: `the dialer ${trouble}` } : undefined;
  }
  if (end.exitCode === 0) return { failed: [] };
  const failed = addresses.filter((address) => end.message?.split(/\s+/).includes(address));
  if (end.exitCode === EXIT.noConnection && failed.length > 0) return { failed };
  return { trouble: end.exitCode === EXIT.noNetcat ? 'the image has no nc' : `the dialer exited with ${end.exitCode}` };
}
