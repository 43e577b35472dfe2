/** The folder of built programs and their definitions. docs/real-systems.md has its layout. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Definition } from '../../tools/sandbox/cluster/kinds.js';

const VARIABLE = 'PEERS_DIR';

/** The definitions without which each program does not start. */
const PEERS = {
  janitor: [
    'rebootnodes.janitor.dgxc.nvidia.com',
    'terminatenodes.janitor.dgxc.nvidia.com',
    'gpuresets.janitor.dgxc.nvidia.com',
    'externalremediationrequests.nvsentinel.dgxc.nvidia.com',
  ],
  'platform-connectors': [],
  'fault-quarantine': [],
  'node-drainer': [],
  'fault-remediation': [],
  karpenter: ['nodeclaims.karpenter.sh', 'nodepools.karpenter.sh', 'kwoknodeclasses.karpenter.kwok.sh'],
  jobset: ['jobsets.jobset.x-k8s.io'],
  'fence-agents-remediation': [
    'fenceagentsremediations.fence-agents-remediation.medik8s.io',
    'fenceagentsremediationtemplates.fence-agents-remediation.medik8s.io',
  ],
};

export type PeerName = keyof typeof PEERS;

export const programOf = (peer: PeerName) => inFolder('bin', peer);
export const providerProto = () => inFolder('proto', 'provider.proto');

export function definitionsOf(peer: PeerName) {
  return allDefinitions().filter(({ metadata }) => (PEERS[peer] as string[]).includes(metadata.name));
}

/** Throws an error that lists all that is absent. */
export function checkFolder(peers: readonly PeerName[] = Object.keys(PEERS) as PeerName[]) {
  const files = [...peers.map(programOf), ...(peers.includes('janitor') ? [providerProto()] : [])];
  const defined = allDefinitions().map(({ metadata }) => metadata.name);
  const absent = [
    ...files.filter((file) => !existsSync(file)),
    ...peers
      .flatMap((peer): string[] => PEERS[peer])
      .filter((name) => !defined.includes(name))
      .map((name) => `the CRD ${name} in ${inFolder('crds')}`),
  ];
  if (absent.length > 0) throw new Error(`${VARIABLE} lacks:\n  ${absent.join('\n  ')}\nSee docs/real-systems.md.`);
}

function allDefinitions(): Definition[] {
  const folder = inFolder('crds');
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => /\.ya?ml$/.test(file)) : [];
  return files
    .flatMap((file) => parseAllDocuments(readFileSync(join(folder, file), 'utf8')))
    .map((document) => document.toJS())
    .filter((manifest) => manifest?.kind === 'CustomResourceDefinition');
}

function inFolder(...parts: string[]) {
  const folder = process.env[VARIABLE];
  if (!folder) throw new Error(`Set ${VARIABLE} to the folder of the real programs. See docs/real-systems.md.`);
  return join(resolve(folder), ...parts);
}
