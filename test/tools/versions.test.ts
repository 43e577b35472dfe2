import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, it } from 'vitest';
import { OLDEST, refuseIfOld } from '../../tools/doctor/versions.js';

it.each([
  ['Temporal', '1.25.2', true],
  ['Temporal', '1.26.1', true],
  ['Temporal', '1.26.2', false],
  ['Temporal', '1.100.0', false],
  ['Temporal', '', false],
  ['Kubernetes', 'v1.9.11', true],
  ['Kubernetes', 'v1.25.16-eks-5e0fdde', true],
  ['Kubernetes', 'v1.26.0+k3s1', false],
  ['Kubernetes', 'v0.0.0-master+$Format:%H$', false],
  ["NVSentinel's MongoDB", '4.4.29', true],
  ["NVSentinel's MongoDB", '10.0.0', false],
] as const)('%s %s is too old: %s', (server, version, isOld) => {
  expect(refuseIfOld(server, version)?.result).toBe(isOld ? 'fail' : undefined);
});

it("the manual has the versions that doctor and MongoDB's driver ask for", () => {
  const driver = createRequire(import.meta.url)('mongodb/lib/cmap/wire_protocol/constants.js');
  const manual = readFileSync('docs/guarantees.md', 'utf8').replace(/ +/g, ' ');
  const oldest = { ...OLDEST, MongoDB: { version: driver.MIN_SUPPORTED_SERVER_VERSION } };
  for (const [server, { version }] of Object.entries(oldest)) expect(manual).toContain(`| ${server} | ${version} |`);
});
