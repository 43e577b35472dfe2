import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { nodePath } from '../../platform/kube/paths.js';
import { inParallel, type Lab } from '../lab/lab.js';
import { SENDERS } from '../lab/senders.js';
import type { Contender } from './contender.js';

/** What the API server alone takes: nothing is stored, and no limit is checked. */
export const direct: Contender = {
  name: 'Direct patches and kubectl drain',
  repairs: false,
  start: async (lab) => ({
    report: (nodes) =>
      inParallel(SENDERS, nodes, (node) => lab.kube.patch(nodePath(node), { spec: { unschedulable: true } })),
    drain: (nodes) => drainWithKubectl(lab, nodes),
  }),
};

export function drainWithKubectl({ servers, dir }: Lab, nodes: string[]) {
  const flags = ['--kubeconfig', servers.kubeconfig, '--cache-dir', join(dir, 'kubectl')];
  return inParallel(8, nodes, (node) => promisify(execFile)(servers.programs.kubectl, ['drain', node, ...flags]));
}
