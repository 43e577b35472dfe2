import type { KnownController } from './controller.js';

interface ValidationStatus {
  skipped?: { nodes?: string[]; tests?: string[] };
  testGroups?: { attempts?: { failureReason?: string }[] }[];
}

/** NVSentinel's lifecycle-manager, which runs a ValidationRequest's tests. */
export const lifecycleManager: KnownController = {
  read(found, checked, { values }) {
    const { skipped, testGroups = [] } = (found.status ?? {}) as ValidationStatus;
    if (checked.state === 'succeeded') {
      const untested = skipped?.nodes?.includes(values.node) || (skipped?.tests?.length && testGroups.length === 0);
      return untested ? { state: 'refused', why: 'the lifecycle-manager skipped every test' } : checked;
    }
    const reasons = testGroups.flatMap(({ attempts }) => attempts?.at(-1)?.failureReason ?? []);
    if (checked.state !== 'failed' || reasons.length === 0) return checked;
    const why = `${checked.why}: ${[...new Set(reasons)].join(', ')}`;
    if (reasons.every((reason) => reason === 'BatchMinimumNotMet')) return { state: 'refused', why };
    return { state: 'failed', why, inconclusive: !reasons.includes('TestFailed') };
  },

  // It takes the end of its last request for the node's release.
  uncordonsOnWithdrawal: true,
};
