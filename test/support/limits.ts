import { connect } from '../../client/connect.js';
import type { Node, StringMap } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import type { NodeOptions } from '../../tools/sandbox/cluster/index.js';
import type { Rig } from './rig.js';
import { until } from './until.js';

/** The client library on a rig's servers. It is much quicker to poll than the command line. */
export function operatorOf(rig: Rig) {
  const mongodb = { uri: rig.servers.mongoUri, database: rig.db.databaseName };
  return connect({ mongodb, by: 'alice', temporal: { client: rig.temporal } });
}

/** Adds `<prefix>-0` and so on. */
export async function addNodes(
  rig: Rig,
  prefix: string,
  count: number,
  options: NodeOptions | ((index: number) => NodeOptions) = {},
) {
  const names = Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
  for (const [index, name] of names.entries()) {
    await rig.addNode(name, typeof options === 'function' ? options(index) : options);
  }
  return names;
}

export async function cordoned(rig: Rig, labelSelector = '') {
  const nodes = await rig.kube.list<Node>(nodePath(), { query: { labelSelector } });
  return nodes.filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
}

/** Waits until exactly `count` of the nodes are held for this reason, and returns them. */
export function heldAmong(rig: Rig, names: string[], count: number, reason: string) {
  return until(`${count} nodes to be held because ${reason}`, async () => {
    const views = await Promise.all(names.map((name) => rig.status(name)));
    const held = views.filter(({ phase, waitingFor }) => phase === 'held' && waitingFor.includes(reason));
    return held.length === count && held.map(({ node }) => node);
  });
}

/** What the Temporal UI shows as the workflow's current details. */
export async function pageOf({ temporal }: Rig, workflowId: string): Promise<string> {
  const { queryResult } = await temporal.workflowService.queryWorkflow({
    namespace: temporal.options.namespace,
    execution: { workflowId },
    query: { queryType: '__temporal_workflow_metadata' },
  });
  const metadata: StringMap = JSON.parse(Buffer.from(queryResult?.payloads?.[0]?.data ?? []).toString());
  return metadata.currentDetails ?? '';
}
