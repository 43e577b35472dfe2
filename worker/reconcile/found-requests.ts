import { z } from 'zod';
import { REQUEST_LABEL } from '../../activities/providers/objects.js';
import type { Config } from '../../config/schema.js';
import { kindsFor, tasksInUse } from '../../config/tasks-in-use.js';
import type { Node, Resource } from '../../core/kubernetes.js';
import { REQUEST_ANNOTATION, type FoundRequest, type RequestRecord } from '../../core/restore/requests.js';
import type { Kube } from '../../platform/kube/api.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf } from '../../platform/kube/paths.js';

const requestRecord = z.object({
  episode: z.int(),
  purpose: z.enum(['repair', 'external-drain', 'collect-logs', 'verify']),
  action: z.string(),
  ladder: z.string().optional(),
  faultIds: z.array(z.string()),
  request: z.string().optional(),
  wasReady: z.boolean(),
  nodeUid: z.string(),
  bootId: z.string(),
});

/** Lists the objects of our requests. The function that it returns picks those of one machine, oldest first. */
export async function findRequests(
  kube: Kube,
  config: Config,
  namespace: string,
): Promise<(node: Node) => FoundRequest[]> {
  const inUse = tasksInUse(config).map(([, task]) => task);
  // A person may have asked for an action that no ladder names.
  const tasks = new Set([...inUse, ...Object.values(config.remediation.actions)]);
  const lists = [...tasks].flatMap((task) =>
    kindsFor(task, namespace)
      .filter(({ verbs }) => verbs.includes('create'))
      .map(async ({ apiVersion, kind, namespace: home }) => {
        try {
          // A resource's namespace may be a template.
          const collection = await collectionOf(kube, apiVersion, kind, task.provider === 'resource' ? '' : home);
          return await kube.list<Resource>(pathOf(collection), { query: { labelSelector: REQUEST_LABEL } });
        } catch (error) {
          const isUnusable =
            error instanceof KubeError && (error.code === 404 || (error.code === 403 && !inUse.includes(task)));
          if (isUnusable) return [];
          throw error;
        }
      }),
  );

  const byMachine = new Map<string, Map<string, FoundRequest>>();
  for (const { metadata } of (await Promise.all(lists)).flat()) {
    const record = recordIn(metadata.annotations?.[REQUEST_ANNOTATION]);
    const name = metadata.labels?.[REQUEST_LABEL] ?? metadata.name;
    // A remediator's object has no owner, and is named after its node.
    const machine = record?.nodeUid ?? metadata.ownerReferences?.[0]?.uid ?? metadata.name;
    const found = { name, createdAt: Date.parse(metadata.creationTimestamp), record };
    byMachine.set(machine, (byMachine.get(machine) ?? new Map<string, FoundRequest>()).set(name, found));
  }
  return ({ metadata: { uid, name } }) =>
    [uid, name]
      .flatMap((machine) => [...(byMachine.get(machine)?.values() ?? [])])
      .sort((a, b) => a.createdAt - b.createdAt || a.name.localeCompare(b.name, 'en', { numeric: true }));
}

function recordIn(written = ''): RequestRecord | undefined {
  try {
    return requestRecord.parse(JSON.parse(written));
  } catch {
    return undefined;
  }
}
