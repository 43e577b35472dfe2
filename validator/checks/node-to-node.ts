import type { Check, Run } from '../check.js';
import { notApplicable, some, unknown, warn, type Finding } from '../finding.js';
import { nameOf } from '../objects.js';
import { dial } from '../probe/dialers.js';
import { judgeSightings, type Sightings } from '../probe/findings.js';
import { startListeners, stillListening } from '../probe/listeners.js';
import { planMesh } from '../probe/mesh.js';
import { chooseNodes, zoneOf, type Choice } from '../probe/participants.js';
import { withProbe, type Probe } from '../probe/probe.js';

const TOLERATE = 'add these taints to validation.probe.tolerations';

export const nodeToNode: Check = {
  role: 'control-plane',
  critical: true,
  perNode: true,
  inspect: (run) =>
    withProbe(run, async (probe) => {
      const choice = chooseNodes(await run.cluster.nodes(), run, probe.id);
      if (choice.nodes.length < 2) return [tooFew(choice, run)];
      const findings = judgeSightings(await exercise(probe, choice), choice.nodes, run);
      const leftOut = `left out for their taints (${some(choice.taints)}): ${some(choice.tainted)}`;
      return choice.tainted.length > 0 && !run.node ? [...findings, warn(leftOut, TOLERATE)] : findings;
    }),
};

function tooFew({ candidates, tainted, taints }: Choice, { node }: Run): Finding {
  if (candidates === 1) return notApplicable('there is only one node', 'none; it runs once there is a second');
  if (tainted.length > 0) return unknown(`fewer than two nodes take the probe: ${some(taints)}`, TOLERATE);
  const wanted = node ? `${node} and another node that is uncordoned` : 'two uncordoned nodes';
  return unknown(`the probe needs ${wanted}, both Ready`, 'bring nodes into service, and run the validator again');
}

async function exercise(probe: Probe, { nodes, placement }: Choice): Promise<Sightings> {
  const { listeners, noAddress, untested } = await startListeners(probe, nodes.map(nameOf), placement);
  const listening = nodes.filter((node) => listeners.has(nameOf(node)));
  const mesh = planMesh(
    listening.map((node) => ({ name: nameOf(node), zone: zoneOf(node) })),
    probe.id,
  );
  const addressOf = (node: string): string => listeners.get(node)?.status?.podIP ?? '';
  const outcomes = await dial(
    probe,
    [...mesh].map(([node, targets]) => ({
      node,
      addresses: targets.map(addressOf),
      tolerations: placement.tolerations,
    })),
  );
  // A node that went down or was drained meanwhile says nothing about its network, nor about its partners'.
  const steady = await stillListening(probe, listeners);
  const links = [...mesh].flatMap(([from, targets], index) => {
    const outcome = outcomes[index] ?? { trouble: '' };
    if (!steady.has(from)) untested.set(from, 'the listener or its node stopped during the probe');
    else if ('trouble' in outcome) untested.set(from, outcome.trouble);
    else
      return targets
        .filter((to) => steady.has(to))
        .map((to) => ({ from, to, ok: !outcome.failed.includes(addressOf(to)) }));
    return [];
  });
  return { links, noAddress, untested };
}
