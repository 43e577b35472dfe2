import { fail, type Verdict } from './finding.js';

/** docs/guarantees.md lists these too. MongoDB's own is that of its driver, which refuses an older server by name. */
export const OLDEST = {
  Temporal: { version: '1.26.2', because: 'update-with-start' },
  Kubernetes: { version: '1.26', because: 'the DisruptionTarget condition of an evicted pod' },
  "NVSentinel's MongoDB": { version: '5.0', because: '$getField in a change stream' },
};

/** A server that does not say its version, as Temporal Cloud or a build that calls itself 0.0.0, passes. A suffix such as `-eks-1` is no part of it. */
export function refuseIfOld(server: keyof typeof OLDEST, reported: string): Verdict | undefined {
  const { version, because } = OLDEST[server];
  const found = /^v?([1-9]\d*\.\d+(\.\d+)?)/.exec(reported)?.[1];
  if (!found || found.localeCompare(version, 'en', { numeric: true }) >= 0) return undefined;
  return fail(`version ${found} is too old; Lazaret needs ${version} or later, for ${because}`);
}
