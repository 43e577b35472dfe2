import type { Node } from '../../core/kubernetes.js';
import { plural } from '../../core/text.js';
import type { Run } from '../check.js';
import { byValue, fail, pass, some, unknown, type Finding } from '../finding.js';
import { nameOf } from '../objects.js';
import { assignBlame, type Link } from './mesh.js';
import { zoneOf } from './participants.js';

/** What the probe saw. A node that it learnt nothing of is in `untested`, with the reason. */
export interface Sightings {
  links: Link[];
  noAddress: string[];
  untested: Map<string, string>;
}

export const CHECK_PROBE =
  "see the probe's events; if its image cannot be pulled or run, set validation.probe.image and pullSecrets";
const CHECK_PLUGIN = "check the network plugin's pod on each";

/** With `run.node`, the other nodes are only witnesses, and nothing is said of them. */
export function judgeSightings(
  { links, noAddress, untested }: Sightings,
  nodes: Node[],
  run: Pick<Run, 'node'>,
): Finding[] {
  const { well, broken, unexplained } = assignBlame(links);
  const suspects = new Set(unexplained.flatMap(({ from, to }) => [from, to]));
  const isSubject = (name: string): boolean => run.node === undefined || name === run.node;
  const inService = new Set(nodes.filter(({ spec }) => run.node ?? !spec.unschedulable).map(nameOf));
  /** A node that is already out of service does not make the cluster unfit. */
  const about = (names: string[], describe: (names: string[]) => Finding): Finding[] =>
    [true, false].flatMap((critical) => {
      const group = names.filter((name) => isSubject(name) && inService.has(name) === critical);
      return group.length > 0 ? [{ ...describe(group), critical }] : [];
    });

  const accounted = new Set([...well, ...broken.keys(), ...suspects, ...noAddress, ...untested.keys()]);
  const alone = nodes.map(nameOf).filter((name) => !accounted.has(name));
  const reasons = [
    ...untested,
    ...alone.map((name): [string, string] => [name, 'no working node was left to try with']),
  ];
  const failedLinks = unexplained.filter(({ from, to }) => isSubject(from) || isSubject(to));
  return [
    ...byValue(broken).flatMap(([how, names]) =>
      about(names, (group) => ({
        ...fail(`${how}: ${some(group)}`, `${CHECK_PLUGIN}, its routes and its firewall`),
        nodes: group,
      })),
    ),
    ...about(noAddress, (group) => ({
      ...fail(`a pod gets no IP address on ${some(group)}`, `${CHECK_PLUGIN}, and its pool of addresses`),
      // If no node has one, the cause is not the nodes.
      ...(links.length > 0 && { nodes: group }),
    })),
    ...(failedLinks.length > 0 ? [judgeLinks(failedLinks, nodes, inService)] : []),
    ...byValue(reasons).flatMap(([why, names]) =>
      about(names, (group) => unknown(`${some(group)}: ${why}`, CHECK_PROBE)),
    ),
    ...about(well, (group) => ({ ...pass(`${plural(group.length, 'node')} can dial and be dialled`), nodes: group })),
  ];
}

function judgeLinks(failed: Link[], nodes: Node[], inService: Set<string>): Finding {
  const zones = new Map(nodes.map((node) => [nameOf(node), zoneOf(node)]));
  const crossings = failed.map(({ from, to }) => [zones.get(from), zones.get(to)]);
  const between = [...new Set(crossings.map((pair) => pair.sort().join(' and ')))];
  const where = crossings.every(([a, b]) => a && b && a !== b) ? `, all between the zones ${some(between)}` : '';
  const message = `no one node explains these failures${where}: ${some(failed.map(({ from, to }) => `${from} to ${to}`))}`;
  const remedy = 'check the firewalls, security groups and routes between them, and cluster-wide network policies';
  return {
    ...fail(message, remedy),
    critical: failed.some(({ from, to }) => inService.has(from) && inService.has(to)),
  };
}
