/** What is said of a database that has been restored, and of each node that it has lost track of. */
import type { Restore } from '../controls.js';
import { timeText } from '../duration.js';
import { releaseCommand, retryCommand } from './remedies.js';
import { word, type ReasonOf } from './table.js';
import { asksPerson, says, type Words } from './words.js';

export const RECONCILE = 'lazaret reconcile';

type Faults = { faults: string };

export const RESTORE_WAITS = {
  restored: () => says('held', 'the restored database to be reconciled with the cluster', RECONCILE),
  'kept-after-restore': ({ mayLandUntil }: { mayLandUntil?: number }, node) =>
    asksPerson(
      `the database was restored while the node was out, so a repair or a hold may be unknown${mayLand(mayLandUntil)}`,
      retryCommand(node),
      releaseCommand(node),
    ),
  'older-than-restore': ({ faults }: Faults, node) =>
    asksPerson(
      `the database was restored, and nothing since has confirmed ${faults}`,
      retryCommand(node),
      releaseCommand(node),
    ),
} satisfies Record<string, (parameters: never, node: string) => Words>;

const VERDICTS = {
  released: () => 'it has been released since the copy, so its old faults are dismissed',
  followed: ({ action, name }: { action: string; name: string }) =>
    `the cluster has its request for ${action}, ${name}, which is followed to its end`,
  kept: ({ faults, mayLandUntil }: Partial<Faults> & { mayLandUntil?: number }) =>
    `it has marks${faults ? ` for ${faults}` : ''}, and stays out until you retry or release it${mayLand(mayLandUntil)}`,
  forgotten: ({ faults }: Faults) =>
    `its report of ${faults} is lost, and it stays in service; have its monitor repeat that`,
  overridden: () => 'someone has taken it back, so its other marks go',
  doubted: ({ faults }: Faults) => `${faults} may have cleared, so it is cordoned until you retry or release it`,
};

/** What reconciling makes of a node. */
export type NodeVerdict = ReasonOf<typeof VERDICTS>;

export function describeVerdict(verdict: NodeVerdict): string {
  return word(VERDICTS, verdict);
}

export function describeRestore({ copiedAt, lostUntil }: Restore): string {
  const copy =
    copiedAt === undefined ? 'is empty or from another Lazaret' : `is a copy from about ${timeText(copiedAt)}`;
  return `the database ${copy}, and the cluster has seen it as late as ${timeText(lostUntil)}`;
}

export function describeStandstill(restore: Restore): string {
  return `${describeRestore(restore)}; no node is drained, repaired or released until you run ${RECONCILE}`;
}

function mayLand(until: number | undefined): string {
  return until === undefined ? '' : `; a repair may be under way until ${timeText(until)}`;
}
