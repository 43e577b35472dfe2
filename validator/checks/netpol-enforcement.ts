import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import type { Check, Run } from '../check.js';
import { fail, notApplicable, pass, some, unknown, type Finding } from '../finding.js';
import { allows, type NetworkPolicy, type Party } from '../network-policy.js';
import { nameOf, NAMESPACES, NETWORK_POLICIES } from '../objects.js';
import { dial } from '../probe/dialers.js';
import { CHECK_PROBE } from '../probe/findings.js';
import { startListeners, stillListening } from '../probe/listeners.js';
import { chooseNodes, placeOn, type Placement } from '../probe/participants.js';
import { openPolicy, PART_LABEL, type Part } from '../probe/pods.js';
import { withProbe, type Probe } from '../probe/probe.js';

/** Three clients of one listener, and what it means if one fares otherwise than the policies say. */
const CLIENTS: { part: Part; allowed: boolean; otherwise: string }[] = [
  { part: 'stranger', allowed: false, otherwise: 'ingress that no policy allows gets through' },
  { part: 'friend', allowed: true, otherwise: 'ingress that a policy allows is blocked' },
  { part: 'confined', allowed: false, otherwise: 'egress that no policy allows gets through' },
];

/** A change of policy takes a moment to reach the nodes. */
const PAUSES_MS = [0, 1000, 3000];

export const netpolEnforcement: Check = {
  critical: ({ networkPolicies }) => networkPolicies.enforcement.critical,
  async inspect(run) {
    if (!run.settings.networkPolicies.enforcement.enabled) {
      return notApplicable('it is turned off', 'set validation.networkPolicies.enforcement.enabled');
    }
    return withProbe(run, async (probe) => {
      if (await isOpenedByOthers(probe, run)) {
        const remedy = 'set validation.probe.namespace to a namespace without such a policy';
        return [unknown(`a policy in ${probe.namespace} allows what the test would deny`, remedy)];
      }
      const nodes = chooseNodes(await run.cluster.nodes(), { settings: run.settings }, probe.id).nodes.map(nameOf);
      const [server, client = server] = nodes;
      if (!server || !client) return [unknown('no node takes the probe', 'check validation.probe.tolerations')];
      return exercise(probe, server, client, placeOn([server], undefined, probe.settings.tolerations));
    });
  },
};

async function exercise(probe: Probe, server: string, client: string, placement: Placement): Promise<Finding[]> {
  const { listeners, untested } = await startListeners(probe, [server], placement);
  const address = listeners.get(server)?.status?.podIP;
  if (!address) return [unknown(`${server}: ${untested.get(server) ?? 'the listener got no IP address'}`, CHECK_PROBE)];

  const connections = async (): Promise<(boolean | string)[]> => {
    const { tolerations } = placement;
    const orders = CLIENTS.map(({ part }) => ({ node: client, part, addresses: [address], tolerations }));
    return (await dial(probe, orders)).map((outcome) =>
      'trouble' in outcome ? outcome.trouble : !outcome.failed.length,
    );
  };
  const troublesIn = (outcomes: unknown[]): string =>
    some([...new Set(outcomes.filter((one) => typeof one === 'string'))]);

  const baseline = await connections();
  if (!baseline.every((connected) => connected === true)) {
    if (troublesIn(baseline)) return [unknown(`with everything allowed, ${troublesIn(baseline)}`, CHECK_PROBE)];
    return [unknown('with everything allowed, the pods cannot connect', 'run node_to_node, which says where')];
  }
  for (const policy of restrictions(probe)) await probe.create(NETWORK_POLICIES, policy);
  await probe.remove(NETWORK_POLICIES, openPolicy(probe).metadata.name);

  let wrong = CLIENTS;
  for (const pause of PAUSES_MS) {
    await sleep(pause, undefined, { signal: probe.signal });
    const outcomes = await connections();
    if (troublesIn(outcomes)) return [unknown(troublesIn(outcomes), CHECK_PROBE)];
    wrong = CLIENTS.filter(({ allowed }, index) => outcomes[index] !== allowed);
    if (wrong.length === 0) return [pass('denied ingress, allowed ingress and denied egress all take effect')];
  }
  if ((await stillListening(probe, listeners)).size === 0) return [unknown('the listener stopped', CHECK_PROBE)];
  return wrong.map(({ otherwise }) => fail(otherwise, 'turn on policy enforcement in the network plugin'));
}

function restrictions(probe: Probe): object[] {
  const pods = (...parts: Part[]): object => ({
    matchLabels: probe.labels,
    matchExpressions: [{ key: PART_LABEL, operator: 'In', values: parts }],
  });
  const from = [{ podSelector: pods('friend', 'confined') }];
  return Object.entries({
    ingress: { podSelector: pods('listener'), policyTypes: ['Ingress'], ingress: [{ from }] },
    egress: { podSelector: pods('friend', 'stranger'), policyTypes: ['Egress'], egress: [{}] },
    'no-egress': { podSelector: pods('confined'), policyTypes: ['Egress'] },
  }).map(([name, spec]) => ({ metadata: probe.metadata(name), spec }));
}

/** Policies only add up, so one of the namespace's own can open what ours leave closed. */
async function isOpenedByOthers(probe: Probe, { cluster }: Run): Promise<boolean> {
  const { namespace, settings } = probe;
  const theirs = await cluster.list<NetworkPolicy>({ ...NETWORK_POLICIES, namespace });
  const home = await cluster.find<KubeObject>(NAMESPACES, namespace);
  const namespaceLabels: StringMap = home?.metadata.labels ?? {};
  const party = (part: Part): Party => ({
    namespace,
    namespaceLabels,
    labels: { ...probe.labels, [PART_LABEL]: part },
  });
  const denyAll = { metadata: { namespace }, spec: { policyTypes: ['Ingress', 'Egress'] } } as NetworkPolicy;
  const opens = (side: 'ingress' | 'egress', part: Part): boolean =>
    allows([...theirs, denyAll], side, {
      from: party(part),
      to: party('listener'),
      port: settings.port,
      protocol: 'TCP',
    }) !== 'no';
  return opens('ingress', 'stranger') || opens('egress', 'confined');
}
