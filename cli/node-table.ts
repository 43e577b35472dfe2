import { spanText } from '../core/duration.js';
import { describeWork } from '../core/maintenance/work.js';
import { because } from '../core/reasons/words.js';
import { clip, listSome } from '../core/text.js';
import type { NodeView } from '../core/view.js';
import { workloadName } from '../core/workloads/workload.js';
import { heading, type Cell, type Line } from './output.js';

const WAIT_SHOWN = 120;

export function nodeTable(views: NodeView[]): Line[] {
  const withDeadlines = views.some((view) => view.karpenterDeadline);
  const withHolds = views.some((view) => view.hold);
  const rows = views.map((view) => {
    const checks = [...new Set(view.faults.map((fault) => clip(fault.checkName, 40)))];
    const deadline = withDeadlines ? [timeLeft(view)] : [];
    return [
      view.node,
      phaseCell(view),
      ageOf(view),
      ...deadline,
      ...(withHolds ? [clip(view.hold?.ticket ?? '-', 40)] : []),
      listSome(checks, 2) || '-',
      clip(view.waitingFor || silencesOn(view), WAIT_SHOWN),
    ];
  });
  const optional = [...(withDeadlines ? ['KARPENTER IN'] : []), ...(withHolds ? ['HOLD'] : [])];
  return [heading('NODE', 'PHASE', 'FOR', ...optional, 'FAULTS', 'WAITING FOR'), ...rows];
}

export function nodeDetails(view: NodeView): Line[] {
  const { node, since, waitingFor, remedy, outcome, faults } = view;
  const row = (title: string, value: string | null | undefined): Line[] => (value ? [[title, value]] : []);
  return [
    ['Node:', node],
    ['Phase:', phaseCell(view)],
    ...row('Since:', since && `${since} (${ageOf(view)})`),
    ...row('Waiting for:', waitingFor),
    ...row('You can:', remedy),
    ...row('Workloads:', view.workloads?.map(workloadName).join(', ')),
    ...row('Incident:', view.incident),
    ...row('On hold:', view.hold?.summary),
    ...row('Planned:', view.planned && describeWork(view.planned)),
    ...row('Karpenter:', view.karpenterDeadline?.summary),
    ...row('Last episode:', outcome),
    ...faults.map(({ summary, message, silencedBy }, index) => [
      index === 0 ? 'Faults:' : '',
      summary + because(clip(message, 200)) + (silencedBy ? ` (silenced by ${silencedBy})` : ''),
    ]),
  ];
}

export function leftAlone(skipped: { why: string }[]): string[] {
  return skipped.map(({ why }) => `Left alone: ${why}`);
}

function phaseCell({ phase, stuck, failing }: NodeView): Cell {
  if (stuck) return { text: phase === 'needs-attention' ? phase : `${phase} (stuck)`, colour: 'red' };
  return { text: phase, colour: phase === 'healthy' ? 'green' : phase === 'held' || failing ? 'yellow' : undefined };
}

function silencesOn({ faults }: NodeView): string {
  const ids = [...new Set(faults.flatMap(({ silencedBy }) => silencedBy ?? []))];
  return ids.length > 0 ? `the silence ${ids.join(', ')} to end` : '';
}

function ageOf({ since }: NodeView): string {
  return spanText(since === null ? 0 : Date.now() - Date.parse(since));
}

function timeLeft({ karpenterDeadline }: NodeView): string {
  return karpenterDeadline ? spanText(Date.parse(karpenterDeadline.at) - Date.now()) : '-';
}
