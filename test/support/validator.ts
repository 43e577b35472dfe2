import { execFile, type ChildProcess } from 'node:child_process';
import type { KubeObject } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { DAEMON_SETS, NETWORK_POLICIES, PODS } from '../../validator/objects.js';
import { PROBE_LABEL } from '../../validator/probe/pods.js';
import { MAIN, type CliResult } from './lazaret.js';

/** Runs `lazaret validate` with these variables alone, so it never takes the tests' own cluster for its target. */
export function startValidate(args: string[], env: Record<string, string>) {
  let child!: ChildProcess;
  const ended = new Promise<CliResult>((resolve) => {
    const command = [MAIN, 'validate', ...args];
    child = execFile(process.execPath, command, { env }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode ?? -1, stdout, stderr }),
    );
  });
  return Object.assign(ended, { child });
}

/** The names of all that probes have in a namespace. */
export async function probeObjects(kube: Kube, namespace: string) {
  const lists = [DAEMON_SETS, PODS, NETWORK_POLICIES].map((kind) =>
    kube.list<KubeObject>(pathOf({ ...kind, namespace }), { query: { labelSelector: PROBE_LABEL } }),
  );
  return (await Promise.all(lists)).flat().map(({ metadata }) => metadata.name);
}

/** The API server refuses any pod here that breaks the restricted Pod Security Standard. */
export function addRestrictedNamespace(kube: Kube, name: string) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  return kube.createOnce('/api/v1/namespaces', { metadata: { name, labels } });
}
