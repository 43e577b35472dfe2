import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request, type ClientRequest } from 'node:http';
import { gpuFault, type SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { eventually } from '../patience.js';
import { inParallel, NO_LIMITS, nodeNames, onStage, type Run } from '../stage.js';

const SENDERS_PER_NODE = 5;
/** The sizes of one process's pools, with room for watches and monitoring. None depends on the senders. */
const MOST_CONNECTIONS = { 'the API server': 40, Temporal: 4, MongoDB: 40 };

/** Many senders connect at once, each with a fault of its own. */
export function crowd(run: Run) {
  return onStage(run, { ...NO_LIMITS, remediation: { enabled: false } }, async ({ rig, links, startServe }) => {
    const names = nodeNames(run.nodes);
    await inParallel(names, (name) => rig.addNode(name));
    const { url } = await startServe();
    const faults = names.flatMap((node) =>
      Array.from({ length: SENDERS_PER_NODE }, (_, index) => gpuFault(node, { errorCode: [String(index)] })),
    );

    const senders = await Promise.all(faults.map(() => connectTo(url)));
    const statuses = await Promise.all(senders.map((sender, index) => post(sender, faults[index]!)));
    assert.deepEqual(new Set(statuses), new Set([202]));
    for (const node of names) {
      await eventually(`${node} to be cordoned for all its faults`, async () => {
        const { spec, metadata } = await rig.node(node);
        return (
          spec.unschedulable && JSON.parse(metadata.annotations!.quarantineHealthEvent!).length === SENDERS_PER_NODE
        );
      });
    }

    const peaks = Object.entries(links).map(([server, { peak }]) => {
      assert.ok(peak <= MOST_CONNECTIONS[server as keyof typeof links], `${peak} connections to ${server}`);
      return `${peak} to ${server}`;
    });
    return [`${faults.length} senders at once, every fault acted on; most connections: ${peaks.join(', ')}`];
  });
}

async function connectTo(url: string) {
  const sender = request(`${url}/v1/events`, { method: 'POST', agent: false });
  const [socket] = await once(sender, 'socket');
  await once(socket, 'connect');
  return sender;
}

async function post(sender: ClientRequest, event: SandboxEvent) {
  const [response] = await once(sender.end(JSON.stringify(event)), 'response');
  return response.resume().statusCode;
}
