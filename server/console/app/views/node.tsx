import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { isLabelValue } from '../../../../core/selector.js';
import type { FaultView, NodeView as Status } from '../../../../core/view.js';
import { workloadName } from '../../../../core/workloads/workload.js';
import { hasStatus } from '../api.js';
import { useFleet, type Fleet } from '../fleet.js';
import { OrderButton } from '../orders/dialog.js';
import { silence } from '../orders/of-fleet.js';
import { hold, release, retry, unhold } from '../orders/of-nodes.js';
import { Facts, Panel, View } from '../parts/layout.js';
import { NodeMap } from '../parts/map.js';
import { PhaseBadge } from '../parts/phase.js';
import { Empty, Loaded } from '../parts/states.js';
import { WorkflowLink } from '../parts/temporal.js';
import { Age, Relative } from '../parts/time.js';
import { useRead } from '../reads.js';
import { incidentHref } from './incidents.js';
import { maintenanceHref } from './maintenances.js';
import { Timeline } from './timeline.js';

const MOST_NEIGHBOURS = 99;

export function NodeView({ node }: { node: string }): VNode {
  const status = useRead('getNode', { node });
  const fleet = useFleet();
  const view = status.data;
  if (!view) {
    const isUnknown = hasStatus(status.error, 400, 404);
    return (
      <View title={node}>
        <div class="panel">
          {isUnknown ? (
            <Empty title="There is no such node">{status.error?.message}</Empty>
          ) : (
            <Loaded from={status}>{() => null}</Loaded>
          )}
        </div>
      </View>
    );
  }
  const isOpen = view.phase !== 'healthy';
  const beside = (
    <>
      <PhaseBadge phase={view.phase} />
      {view.since && (
        <span class="muted">
          for <Age at={view.since} />
        </span>
      )}
      {fleet.map.data?.notReady.includes(node) && <PhaseBadge phase="not-ready" />}
    </>
  );
  const tools = (
    <>
      {isOpen && <OrderButton order={retry(node)} />}
      {!view.hold && (isOpen || view.faults.length > 0) && <OrderButton order={release(node)} />}
      <OrderButton order={view.hold ? unhold(node) : hold(node)} />
      <WorkflowLink id={`node/${node}`} isRunning={isOpen} />
    </>
  );
  return (
    <View title={node} beside={beside} tools={tools}>
      {isOpen && <Wait {...view} />}
      <div class="columns aside-first">
        <Timeline node={node} />
        <div class="stack">
          <Panel title="Faults" count={view.faults.length}>
            {view.faults.length === 0 && <p class="padded muted">No fault is active.</p>}
            <ul class="items">
              {view.faults.map((fault) => (
                <Fault node={node} fault={fault} />
              ))}
            </ul>
          </Panel>
          <Neighbours node={node} fleet={fleet} />
        </div>
      </div>
    </View>
  );
}

function Wait({ waitingFor, remedy, incident, hold, planned, workloads, karpenterDeadline }: Status): VNode {
  const facts = {
    'Waiting for': <strong>{waitingFor}</strong>,
    'What you can do': remedy && <code>{remedy}</code>,
    Incident: incident && <Link href={incidentHref(incident)}>{incident}</Link>,
    'On hold': hold?.summary,
    'Planned work': planned && (
      <>
        {planned.action} ({planned.by}: {planned.reason}){' '}
        {planned.maintenance && <Link href={maintenanceHref(planned.maintenance)}>{planned.maintenance}</Link>}
      </>
    ),
    Workloads: workloads?.map(workloadName).join(', '),
    Karpenter: karpenterDeadline?.summary,
  };
  return (
    <section class="panel padded" aria-label="Status">
      <Facts of={facts} />
    </section>
  );
}

function Fault({ node, fault }: { node: string; fault: FaultView }): VNode {
  const { agent, checkName: check, errorCode, entitiesImpacted, message, isFatal, silencedBy } = fault;
  // The kubelet's own label. Without a selector the silence would be for the whole fleet.
  const selector = `kubernetes.io/hostname=${isLabelValue(node) ? node : ''}`;
  const facts = {
    On: entitiesImpacted.map(({ entityType, entityValue }) => `${entityType} ${entityValue}`).join(', '),
    From: agent,
    'Asks for': fault.recommendedAction,
    Seen: (
      <>
        <Relative at={fault.firstSeen} />
        {fault.lastSeen !== fault.firstSeen && (
          <>
            , last <Relative at={fault.lastSeen} />
          </>
        )}
      </>
    ),
  };
  return (
    <li class="fault">
      <div class="row">
        <strong>{[check, ...errorCode].join(' ')}</strong>
        <span class={isFatal ? 'tag red' : 'tag'}>{isFatal ? 'fatal' : 'not fatal'}</span>
        <span class="push">
          {silencedBy ? (
            <Link href="/limits">silenced</Link>
          ) : (
            <OrderButton order={silence({ agent, check, selector })} />
          )}
        </span>
      </div>
      {message && <p class="sent">{message}</p>}
      <Facts of={facts} />
    </li>
  );
}

/** Whether it is the node or the rack is the first thing to ask. */
function Neighbours({ node, fleet }: { node: string; fleet: Fleet }): VNode | null {
  const { by, groups } = fleet.map.data ?? {};
  const own = useMemo(
    () => groups?.filter(({ nodes }) => nodes.length <= MOST_NEIGHBOURS && nodes.includes(node)) ?? [],
    [groups, node],
  );
  if (!by || own.length === 0 || !fleet.overview.data) return null;
  return (
    <Panel title="Neighbours" beside={<span class="muted">by {by}</span>}>
      <NodeMap groups={own} fleet={fleet} current={node} />
    </Panel>
  );
}
