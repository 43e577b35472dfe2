import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import { isOver, type MemberState } from '../../../../core/maintenance/maintenance.js';
import {
  progressText,
  type MaintenanceSummary as Summary,
  type MaintenanceView as Maintenance,
  type MemberView,
} from '../../../../core/maintenance/view.js';
import { OrderButton } from '../orders/dialog.js';
import { steer } from '../orders/of-fleet.js';
import { Facts, Meter, NodeLink, Panel, View, type Tone } from '../parts/layout.js';
import { PhaseBadge } from '../parts/phase.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table, type Column } from '../parts/table.js';
import { WorkflowLink } from '../parts/temporal.js';
import { Age, Moment, Relative } from '../parts/time.js';
import { useRead } from '../reads.js';

const TONES: Record<Summary['state'] | MemberState, Tone> = {
  ...{ waiting: 'grey', running: 'blue', paused: 'amber', halted: 'red', done: 'green' },
  ...{ failed: 'red', skipped: 'amber', cancelled: 'grey' },
};
/** What needs a look comes first. */
const ORDER: MemberState[] = ['failed', 'running', 'skipped', 'waiting', 'done', 'cancelled'];

export function maintenanceHref(name: string): string {
  return `/maintenances/${encodeURIComponent(name)}`;
}

function State({ state, needsPerson }: { state: keyof typeof TONES; needsPerson?: boolean }): VNode {
  return (
    <span class={`tag ${needsPerson ? 'red' : TONES[state]}`}>
      {state}
      {needsPerson && ', needs a person'}
    </span>
  );
}

function Progress({ counts }: Summary): VNode {
  const states = ['done', 'running', 'failed', 'skipped'] as const;
  return <Meter parts={states.map((state) => ({ share: counts[state] / counts.total, tone: TONES[state] }))} />;
}

export function MaintenanceItem({ maintenance }: { maintenance: Summary }): VNode {
  const { name, action, since, waitingFor } = maintenance;
  return (
    <li>
      <div class="row">
        <Link class="name" href={maintenanceHref(name)}>
          {name}
        </Link>
        <State {...maintenance} />
        <span class="count push">
          <Age at={since} />
        </span>
      </div>
      <p class="muted">
        {action}: {progressText(maintenance)}
        {waitingFor && `; waiting for ${waitingFor}`}
      </p>
      <Progress {...maintenance} />
    </li>
  );
}

export function MaintenancesView(): VNode {
  const maintenances = useRead('listMaintenances', {});
  return (
    <View title="Maintenances" quiet>
      <Panel title="Maintenances" count={maintenances.data?.items.length}>
        <Loaded from={maintenances}>
          {({ items }) =>
            items.length > 0 ? (
              <ul class="items">
                {items.map((one) => (
                  <MaintenanceItem key={one.name} maintenance={one} />
                ))}
              </ul>
            ) : (
              <Empty title="No maintenance has been planned">
                <code>lazaret maintenance start</code> takes nodes through planned work, a few at a time.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </View>
  );
}

const COLUMNS: Column<MemberView>[] = [
  { title: 'Node', kind: 'tight', cell: ({ node }) => <NodeLink node={node} /> },
  {
    title: 'State',
    kind: 'tight',
    cell: ({ state, phase }) => (
      <div>{phase && phase !== 'healthy' ? <PhaseBadge phase={phase} /> : <State state={state} />}</div>
    ),
  },
  { title: 'Why', cell: ({ why }) => why },
];

export function MaintenanceView({ name }: { name: string }): VNode {
  const read = useRead('getMaintenance', { name });
  const maintenance = read.data;
  const isStopped = maintenance?.state === 'paused' || maintenance?.state === 'halted';
  const tools = maintenance && (
    <>
      {!isOver(maintenance) && (
        <OrderButton order={steer(name, isStopped ? 'resumeMaintenance' : 'pauseMaintenance')} />
      )}
      {!isOver(maintenance) && <OrderButton order={steer(name, 'cancelMaintenance')} />}
      <WorkflowLink id={`maintenance/${name}`} isRunning={!isOver(maintenance)} />
    </>
  );
  return (
    <View title={name} beside={maintenance && <State {...maintenance} />} tools={tools}>
      <Loaded from={read}>{(loaded) => <Details {...loaded} />}</Loaded>
    </View>
  );
}

function Details(maintenance: Maintenance): VNode {
  const { waitingFor, remedy, action, by, reason, selector, maxParallel, maxFailures, notBefore, deadline, nodes } =
    maintenance;
  const facts = {
    Progress: progressText(maintenance),
    'Waiting for': waitingFor && <strong>{waitingFor}</strong>,
    'What you can do': remedy && <code>{remedy}</code>,
    Work: `${action} (${by}: ${reason})`,
    Selector: selector && <code>{selector}</code>,
    Pace: `${maxParallel} at a time; it halts at failure ${maxFailures + 1}`,
    'Not before (UTC)': notBefore && <Moment at={notBefore} />,
    'Deadline (UTC)': deadline && (
      <>
        <Moment at={deadline} />, <Relative at={deadline} />
      </>
    ),
  };
  const rows = nodes.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  return (
    <>
      <div class="panel padded stack">
        <Progress {...maintenance} />
        <Facts of={facts} />
      </div>
      <Panel title="Nodes" count={nodes.length}>
        <Table rows={rows} columns={COLUMNS} keyOf={({ node }) => node} />
      </Panel>
    </>
  );
}
