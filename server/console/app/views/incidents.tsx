import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { IncidentView as Incident } from '../../../../core/incidents/view.js';
import { OrderButton } from '../orders/dialog.js';
import { releaseIncident, retryIncident } from '../orders/of-incidents.js';
import { Facts, NodeLink, Panel, View, type Tone } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table, type Column } from '../parts/table.js';
import { Age, Moment } from '../parts/time.js';
import { useRead } from '../reads.js';

const TONES: Record<Incident['state'], Tone> = {
  gathering: 'amber',
  repairing: 'blue',
  clearing: 'teal',
  'needs-attention': 'red',
  closed: 'grey',
};

export function incidentHref(name: string): string {
  return `/incidents/${encodeURIComponent(name)}`;
}

function State({ state }: Incident): VNode {
  return <span class={`tag ${TONES[state]}`}>{state}</span>;
}

export function IncidentItem({ incident }: { incident: Incident }): VNode {
  return (
    <li>
      <div class="row">
        <Link class="name" href={incidentHref(incident.name)}>
          {incident.rule} in {incident.group}
        </Link>
        <State {...incident} />
        <span class="count push">
          <Age at={incident.since} />
        </span>
      </div>
      <p class="muted">{incident.summary}</p>
    </li>
  );
}

export function IncidentsView(): VNode {
  const incidents = useRead('listIncidents', { all: true });
  return (
    <View title="Incidents" quiet>
      <Panel title="Incidents" count={incidents.data?.items.length}>
        <Loaded from={incidents}>
          {({ items }) =>
            items.length > 0 ? (
              <ul class="items">
                {items.map((one) => (
                  <IncidentItem key={one.name} incident={one} />
                ))}
              </ul>
            ) : (
              <Empty title="There has been no incident">
                Nodes of one rack that report related faults together are one, by the rules under <code>incidents</code>{' '}
                in the config.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </View>
  );
}

export function IncidentView({ name }: { name: string }): VNode {
  const incidents = useRead('listIncidents', { all: true });
  const incident = incidents.data?.items.find((one) => one.name === name);
  const gone = (
    <Empty title="There is no such incident">Of those that have closed, only each rack's latest is kept.</Empty>
  );
  const tools = incident && incident.state !== 'closed' && (
    <>
      <OrderButton order={releaseIncident(name)} />
      <OrderButton order={retryIncident(name)} />
    </>
  );
  return (
    <View title={name} beside={incident && <State {...incident} />} tools={tools}>
      <Loaded from={incidents}>{() => (incident ? <Details {...incident} /> : <div class="panel">{gone}</div>)}</Loaded>
    </View>
  );
}

function Details({ summary, remedy, topologyKey, group, openedAt, causes, members }: Incident): VNode {
  const columns: Column<Incident['members'][number]>[] = [
    { title: 'Node', kind: 'tight', cell: ({ node }) => <NodeLink node={node} /> },
    { title: 'Reported (UTC)', kind: 'tight', cell: ({ since }) => <Moment at={since} /> },
    {
      title: 'Fault',
      cell: ({ node, fault, cleared }) => (
        <span class="row">
          {fault}
          {causes.includes(node) && <span class="tag red">the cause</span>}
          {cleared && <span class="tag green">cleared</span>}
        </span>
      ),
    },
  ];
  const facts = {
    Status: <strong>{summary}</strong>,
    'What you can do': remedy && <code>{remedy}</code>,
    Where: `${topologyKey}=${group}`,
    'Opened (UTC)': <Moment at={openedAt} />,
  };
  return (
    <>
      <div class="panel padded">
        <Facts of={facts} />
      </div>
      <Panel title="Nodes" count={members.length}>
        <Table rows={members} columns={columns} keyOf={({ node, since }) => `${node} ${since}`} />
      </Panel>
    </>
  );
}
