/** Whose file system has failed. A cloud's or a SAN's volume has a name like that of the node's own disk. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PERSON } from '../../core/detection/code.js';
import type { Finding } from '../finding.js';

const FOR_PODS = /\/kubelet\/(pods|plugins)\//;

/** A pod's volume is no reason to reboot a node, and one whose use is unknown is a person's to judge. */
export function byItsMounts(finding: Finding, { proc, sysfs }: { proc: string; sysfs: string }): Finding {
  if (finding.key !== 'filesystem_read_only' && finding.key !== 'filesystem_shut_down') return finding;
  const disk = finding.entities?.find(({ entityType }) => entityType === 'DISK')?.entityValue ?? '';
  const mounts = textOf(proc, 'self/mountinfo');
  if (mounts === undefined) return finding;
  const number = textOf(sysfs, 'class/block', disk, 'dev')?.trim();
  const places = mounts
    .split('\n')
    .map((line) => line.split(' '))
    .filter((fields) => (number && fields[2] === number) || fields.includes(`/dev/${disk}`))
    .map(([, , , , place = '']) => place);
  if (places.length === 0) return { ...finding, reads: PERSON };
  return places.every((place) => FOR_PODS.test(place)) ? { ...finding, key: 'volume_failed' } : finding;
}

/** At once, since the kubelet may soon unmount it. Neither file waits for a disk. */
function textOf(...path: string[]): string | undefined {
  try {
    return readFileSync(join(...path), 'utf8');
  } catch {
    return undefined;
  }
}
