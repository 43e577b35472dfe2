import { spanText, timeText } from '../core/duration.js';
import type { MaintenancePreview } from '../core/maintenance/preview.js';
import { progressText, type MaintenanceSummary, type MaintenanceView } from '../core/maintenance/view.js';
import { clip, plural } from '../core/text.js';
import { workloadName } from '../core/workloads/workload.js';
import { heading, type Cell, type Line } from './output.js';

/** `-o json` has them all. */
const ROWS_SHOWN = 50;
/** Those that may need a look come first. */
const BY_INTEREST = ['failed', 'running', 'skipped', 'waiting', 'cancelled', 'done'];

export function maintenanceTable(summaries: MaintenanceSummary[]): Line[] {
  const rows = summaries.map((one) => [
    one.name,
    stateCell(one),
    spanText(Date.now() - Date.parse(one.since)),
    one.action,
    progressText(one),
    clip(one.waitingFor, 120),
  ]);
  return [heading('NAME', 'STATE', 'FOR', 'ACTION', 'NODES', 'WAITING FOR'), ...rows];
}

export function maintenanceDetails(view: MaintenanceView): Line[] {
  const { name, action, by, reason, deadline, waitingFor, remedy } = view;
  const facts: [string, Cell | undefined][] = [
    ['Maintenance:', name],
    ['State:', stateCell(view)],
    ['Action:', `${action} (${by}: ${reason})`],
    ['Nodes:', progressText(view)],
    ['Deadline:', deadline && timeText(Date.parse(deadline))],
    ['Waiting for:', waitingFor],
    ['You can:', remedy],
  ];
  const nodes = view.nodes.toSorted((a, b) => BY_INTEREST.indexOf(a.state) - BY_INTEREST.indexOf(b.state));
  const rows = nodes.map(({ node, state, phase, why = '' }) => [
    node,
    phase ? `${state} (${phase})` : state,
    clip(why, 120),
  ]);
  return [
    ...facts.flatMap(([title, value]) => (value ? [[title, value]] : [])),
    '',
    ...firstOf(['NODE', 'STATE', 'WHY'], rows),
  ];
}

export function previewLines(preview: MaintenancePreview): Line[] {
  const { action, rungs, maxParallel, maxFailures, nodes, workloads, warnings } = preview;
  const ladder = rungs.join() === action ? '' : ` (${rungs.join(', then ')})`;
  const pace = maxParallel > 1 ? `one alone and then ${maxParallel} at a time` : 'one at a time';
  const costly = workloads.filter(({ eviction }) => eviction !== 'free');
  return [
    ...firstOf(
      ['NODE', 'PODS', 'IN THE WAY'],
      nodes.map(({ node, pods, obstacle = '' }) => [node, String(pods), obstacle]),
    ),
    '',
    `This runs ${action}${ladder} on ${plural(nodes.length, 'node')}, ${pace}, from ${timeText(Date.parse(preview.startsAt))}.`,
    `It halts once ${maxFailures > 0 ? `${maxFailures + 1} nodes have` : 'a node has'} failed.`,
    ...(workloads.length > 0 ? [`The drains hit ${plural(workloads.length, 'workload')}.`] : []),
    ...costly.slice(0, ROWS_SHOWN).map((workload) => `warning: ${workloadName(workload)} ${workload.why}`),
    ...more(costly),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}

function firstOf(titles: string[], rows: string[][]): Line[] {
  return [heading(...titles), ...rows.slice(0, ROWS_SHOWN), ...more(rows)];
}

function more({ length }: unknown[]): string[] {
  return length > ROWS_SHOWN ? [`and ${length - ROWS_SHOWN} more`] : [];
}

function stateCell({ state, needsPerson }: MaintenanceSummary): Cell {
  return { text: state, colour: needsPerson ? 'red' : state === 'done' ? 'green' : undefined };
}
