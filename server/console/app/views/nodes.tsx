import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { PHASES } from '../../../../core/phases.js';
import { Choice } from '../parts/choice.js';
import { Panel, View } from '../parts/layout.js';
import { NODE_COLUMNS } from '../parts/nodes.js';
import { Empty, Loaded } from '../parts/states.js';
import { More, Table } from '../parts/table.js';
import { useRead } from '../reads.js';
import { useSettled } from '../settled.js';
import { useParameter } from '../url.js';

const STEP = 100;
const MOST = 500;
const SHOWS: [string, string][] = [
  ['', 'all'],
  ['stuck', 'need a person'],
  ...PHASES.map((phase): [string, string] => [phase, phase]),
];

export function NodesView(): VNode {
  const [show, setShow] = useParameter('show');
  const [name, setName] = useParameter('name');
  const [limit, setLimit] = useState(STEP);
  const filter = {
    stuck: show === 'stuck',
    phase: PHASES.find((phase) => phase === show),
    match: useSettled(name.trim()) || undefined,
  };
  const nodes = useRead('findOpenNodes', { ...filter, limit }, { keep: true });
  const tools = (
    <>
      <input
        type="search"
        aria-label="Name"
        placeholder="Part of a name"
        value={name}
        onInput={({ currentTarget }) => setName(currentTarget.value)}
      />
      <Choice label="Show" value={show} options={SHOWS} onChange={setShow} />
    </>
  );
  return (
    <View title="Nodes" quiet>
      <Panel title="Open nodes" count={nodes.data?.total} tools={tools}>
        <Loaded from={nodes}>
          {({ items, total }) =>
            total > 0 ? (
              <>
                <Table rows={items} columns={NODE_COLUMNS} keyOf={({ node }) => node} atOnce={MOST} />
                <More
                  shown={items.length}
                  total={total}
                  onMore={limit < MOST ? () => setLimit(limit + STEP) : undefined}
                />
              </>
            ) : (
              <Empty title={show || name ? 'No open node fits this filter' : 'No node is open'}>
                A node is listed while it has a fault, a hold or planned work. “Find a node” opens any other.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </View>
  );
}
