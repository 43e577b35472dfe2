import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { podPath } from '../../platform/kube/paths.js';
import type { Rig } from '../support/rig.js';

export const OFF_THE_BUS =
  "NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.";

export function kubectlFor({ servers: { programs, kubeconfig, dir } }: Rig, namespace: string) {
  const target = ['--kubeconfig', kubeconfig, '--cache-dir', join(dir, 'kubectl'), '--namespace', namespace];
  return async (...args: string[]) => (await promisify(execFile)(programs.kubectl, [...target, ...args])).stdout;
}

/** By a pod in the guest. */
export function writeToKernelLog(rig: Rig, line: string) {
  const container = {
    name: 'main',
    image: 'busybox:1.37',
    command: ['sh', '-c', 'echo "$0" >/dev/kmsg', line],
    securityContext: { privileged: true },
  };
  const spec = { restartPolicy: 'Never', containers: [container] };
  return rig.kube.create(podPath('default'), { metadata: { name: 'drill' }, spec });
}
