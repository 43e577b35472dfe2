import type { VNode } from 'preact';
import type { NodeView } from '../../../../core/view.js';
import { NodeLink } from './layout.js';
import { PhaseBadge } from './phase.js';
import type { Column } from './table.js';
import { Age } from './time.js';

function Cause({ view: { faults, planned, hold } }: { view: NodeView }): VNode {
  const [first, ...others] = faults;
  if (!first)
    return <span class="muted">{planned ? `planned: ${planned.action}` : hold && `hold: ${hold.ticket}`}</span>;
  return (
    <span title={first.summary}>
      {[first.checkName, ...first.errorCode].join(' ')}
      {others.length > 0 && <span class="muted"> +{others.length}</span>}
    </span>
  );
}

export const NODE_COLUMNS: Column<NodeView>[] = [
  { title: 'Node', kind: 'tight', cell: ({ node }) => <NodeLink node={node} /> },
  {
    title: 'Phase',
    kind: 'tight',
    cell: ({ phase }) => (
      <div>
        <PhaseBadge phase={phase} />
      </div>
    ),
  },
  {
    title: 'For',
    kind: 'tight',
    cell: ({ since }) =>
      since && (
        <span class="count">
          <Age at={since} />
        </span>
      ),
  },
  { title: 'Cause', kind: 'tight', cell: (view) => <Cause view={view} /> },
  {
    title: 'Waiting for',
    cell: ({ waitingFor }) => (
      <span class="clamp" title={waitingFor}>
        {waitingFor}
      </span>
    ),
  },
];
