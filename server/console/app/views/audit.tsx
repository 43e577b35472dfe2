import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { allPages } from '../../../../core/list-pages.js';
import { call, type ResultOf } from '../api.js';
import { Choice } from '../parts/choice.js';
import { NodeLinks, Panel, View, type Tone } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table, type Column } from '../parts/table.js';
import { Moment } from '../parts/time.js';
import { useParameter } from '../url.js';

type Entry = ResultOf<'listAudit'>['items'][number];

const INTERVAL_MS = 15_000;
const PERIODS: [string, string][] = [
  ['1h', 'hour'],
  ['24h', '24 hours'],
  ['7d', '7 days'],
  ['30d', '30 days'],
];
const TONES: Record<Entry['outcome'], Tone> = { done: 'green', begun: 'amber', refused: 'red', failed: 'red' };

const COLUMNS: Column<Entry>[] = [
  {
    title: 'When (UTC)',
    kind: 'tight',
    cell: ({ at }) => (
      <span class="count">
        <Moment at={at} />
      </span>
    ),
  },
  {
    title: 'Who',
    kind: 'tight',
    cell: ({ by, verified }) => (
      <span>
        {by} {!verified && <span class="tag">unverified</span>}
      </span>
    ),
  },
  {
    title: 'Order',
    kind: 'tight',
    cell: ({ action, count }) => (
      <strong>
        {action}
        {count && ` × ${count}`}
      </strong>
    ),
  },
  { title: 'Outcome', kind: 'tight', cell: ({ outcome }) => <span class={`tag ${TONES[outcome]}`}>{outcome}</span> },
  {
    title: 'Nodes',
    kind: 'tight',
    cell: ({ nodes }) =>
      nodes.length > 0 && (
        <div>
          <NodeLinks nodes={nodes} most={3} />
        </div>
      ),
  },
  {
    title: 'Reason',
    cell: ({ reason, terms, error }) => (
      <>
        {reason}{' '}
        <span class="muted">
          {Object.entries(terms)
            .map(([name, value]) => `${name}: ${value}`)
            .join(', ')}
        </span>
        {error && <p class="toned red">{error}</p>}
      </>
    ),
  },
];

async function newestFirst(since: string): Promise<Entry[]> {
  const entries = await allPages((page) => call('listAudit', { since, ...page }));
  return entries.reverse();
}

export function AuditView(): VNode {
  const [since, setSince] = useParameter('since', '24h');
  const audit = useQuery({
    queryKey: ['audit', since],
    queryFn: () => newestFirst(since),
    refetchInterval: INTERVAL_MS,
  });
  return (
    <View title="Audit" quiet>
      <Panel
        title="Orders and refusals"
        count={audit.data?.length}
        tools={<Choice label="Last" value={since} options={PERIODS} onChange={setSince} />}
      >
        <Loaded from={audit}>
          {(entries) =>
            entries.length > 0 ? (
              <Table
                rows={entries}
                columns={COLUMNS}
                keyOf={(entry) => String(entries.length - entries.indexOf(entry))}
              />
            ) : (
              <Empty title="Nobody has given an order in this period" />
            )
          }
        </Loaded>
      </Panel>
    </View>
  );
}
