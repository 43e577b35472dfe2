import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { isOver } from '../../../../core/maintenance/maintenance.js';
import { PHASES } from '../../../../core/phases.js';
import { plural } from '../../../../core/text.js';
import { useFleet, type Fleet } from '../fleet.js';
import { numberText } from '../format.js';
import { Choice } from '../parts/choice.js';
import { Icon } from '../parts/icon.js';
import { Figure, Panel, View } from '../parts/layout.js';
import { NodeMap } from '../parts/map.js';
import { NODE_COLUMNS } from '../parts/nodes.js';
import { lookText, type Look } from '../parts/phase.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { fullestFirst, UsageList } from '../parts/usage.js';
import { useRead } from '../reads.js';
import { useParameter } from '../url.js';
import { IncidentItem } from './incidents.js';
import { MaintenanceItem } from './maintenances.js';

const SHOWN = 5;
const LOOKS: Look[] = ['healthy', ...PHASES, 'not-ready'];

export function FleetView(): VNode {
  const [by, setBy] = useParameter('by');
  const fleet = useFleet(by);
  const counts = useMemo(() => countLooks(fleet), [fleet.lookOf]);
  return (
    <View title="Fleet" quiet>
      <Figures fleet={fleet} counts={counts} />
      <div class="columns">
        <div class="stack">
          <NeedAPerson />
          <MapPanel fleet={fleet} counts={counts} onGroupBy={setBy} />
        </div>
        <div class="stack">
          <Incidents />
          <Maintenances />
          <Limits />
        </div>
      </div>
    </View>
  );
}

interface Counted {
  fleet: Fleet;
  counts: Map<Look, number>;
}

/** An open node whose Node is gone is counted too, although the map has no place for it. */
function countLooks({ map, open, lookOf }: Fleet): Map<Look, number> {
  const counts = new Map<Look, number>();
  for (const node of new Set([...open.keys(), ...(map.data?.groups.flatMap(({ nodes }) => nodes) ?? [])])) {
    counts.set(lookOf(node), (counts.get(lookOf(node)) ?? 0) + 1);
  }
  return counts;
}

function Figures({ fleet: { overview, map }, counts }: Counted): VNode {
  const breaker = useRead('getBreaker', {}).data;
  const count = (...looks: Look[]): number => looks.reduce((sum, look) => sum + (counts.get(look) ?? 0), 0);
  const known = (value: number): string => (overview.data ? numberText(value) : '–');
  const stuck = overview.data?.open.filter((node) => node.stuck).length ?? 0;
  const [open, working] = [count(...PHASES), count('draining', 'remediating', 'awaiting-healthy', 'verifying')];
  const queued = breaker ? breaker.waiting.quarantine + breaker.waiting.disrupt : 0;
  return (
    <div class="panel figures">
      <Figure title="Need a person" value={known(stuck)} tone={stuck > 0 ? 'red' : undefined} href="/nodes?show=stuck">
        {overview.data && (stuck > 0 ? 'Lazaret cannot go on alone' : 'no node is stuck')}
      </Figure>
      <Figure title="Open nodes" value={known(open)} href="/nodes">
        {overview.data && `${numberText(working)} being drained or repaired`}
      </Figure>
      <Figure title="Healthy" value={map.data ? known(count('healthy')) : '–'}>
        {map.data && `of ${numberText(count(...LOOKS))}`}
      </Figure>
      <Figure title="Breaker" value={breaker?.state ?? '–'} tone={breaker?.trip && 'red'} href="/limits">
        {breaker && `${plural(queued, 'node')} in line for a permit`}
      </Figure>
    </div>
  );
}

function NeedAPerson(): VNode {
  const stuck = useRead('findOpenNodes', { stuck: true, limit: SHOWN });
  const total = stuck.data?.total ?? 0;
  return (
    <Panel title="Need a person" count={total} tools={total > SHOWN && <Link href="/nodes?show=stuck">All</Link>}>
      <Loaded from={stuck}>
        {({ items }) =>
          items.length > 0 ? (
            <Table
              rows={items}
              columns={NODE_COLUMNS.filter(({ title }) => title !== 'Phase')}
              keyOf={({ node }) => node}
            />
          ) : (
            <p class="padded muted">No node waits for a person.</p>
          )
        }
      </Loaded>
    </Panel>
  );
}

function MapPanel({ fleet, counts, onGroupBy }: Counted & { onGroupBy: (label: string) => void }): VNode {
  const [only, setOnly] = useParameter('only');
  const { map, overview, lookOf } = fleet;
  const groups = useMemo(
    () => map.data?.groups.filter(({ nodes }) => !only || nodes.some((node) => lookOf(node) !== 'healthy')) ?? [],
    [lookOf, only],
  );
  const tools = map.data?.by && (
    <>
      <label class="choice">
        <input type="checkbox" checked={!!only} onChange={() => setOnly(only ? '' : 'unwell')} />
        Hide healthy groups
      </label>
      <Choice label="By" value={map.data.by} options={map.data.labels.map((key) => [key, key])} onChange={onGroupBy} />
    </>
  );
  function body(): VNode {
    if (map.data?.groups.length === 0) return <Empty title="The cluster has no nodes" />;
    return (
      <>
        <Legend counts={counts} />
        {groups.length > 0 ? <NodeMap groups={groups} fleet={fleet} /> : <Empty title="Every node is healthy" />}
      </>
    );
  }
  // Without the phases, every node would look healthy.
  return (
    <Panel title="Map" tools={tools}>
      <Loaded from={overview}>{() => <Loaded from={map}>{body}</Loaded>}</Loaded>
    </Panel>
  );
}

function Legend({ counts }: Pick<Counted, 'counts'>): VNode {
  return (
    <div class="legend">
      {LOOKS.filter((look) => counts.has(look)).map((look) => {
        const key = (
          <>
            <i class={`cell ${look}`}>{look !== 'healthy' && <Icon name={look} />}</i>
            {lookText(look)} <span class="count">{numberText(counts.get(look) ?? 0)}</span>
          </>
        );
        return look === 'healthy' || look === 'not-ready' ? (
          <span>{key}</span>
        ) : (
          <Link href={`/nodes?show=${look}`}>{key}</Link>
        );
      })}
    </div>
  );
}

function Incidents(): VNode {
  const incidents = useRead('listIncidents', {});
  return (
    <Panel title="Incidents" count={incidents.data?.items.length} tools={<Link href="/incidents">All</Link>}>
      <Loaded from={incidents}>
        {({ items }) => (
          <Some
            of={items.slice(0, SHOWN).map((one) => (
              <IncidentItem key={one.name} incident={one} />
            ))}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Maintenances(): VNode {
  const maintenances = useRead('listMaintenances', {});
  const open = maintenances.data?.items.filter((one) => !isOver(one)) ?? [];
  return (
    <Panel title="Maintenances" count={open.length} tools={<Link href="/maintenances">All</Link>}>
      <Loaded from={maintenances}>
        {() => (
          <Some
            of={open.slice(0, SHOWN).map((one) => (
              <MaintenanceItem key={one.name} maintenance={one} />
            ))}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Some({ of: items }: { of: VNode[] }): VNode {
  return items.length > 0 ? <ul class="items">{items}</ul> : <p class="padded muted">None is open.</p>;
}

function Limits(): VNode {
  return (
    <Panel title="Limits" tools={<Link href="/limits">All</Link>}>
      <Loaded from={useRead('getBreaker', {})}>
        {({ usage }) => {
          const fullest = fullestFirst(usage).filter(
            (one, index, all) => all.findIndex(({ name, bound }) => name === one.name && bound === one.bound) === index,
          );
          return fullest.length > 0 ? <UsageList usage={fullest} /> : <p class="padded muted">No limit is in force.</p>;
        }}
      </Loaded>
    </Panel>
  );
}
