import type { VNode } from 'preact';
import { GROUPINGS, type Report } from '../../../../core/report/report.js';
import { caveatsOf, tablesOf, titleOf, totalRows, type Table as Figures } from '../../../../core/report/tables.js';
import { dayText, momentText } from '../format.js';
import { Choice } from '../parts/choice.js';
import { Banner, Facts, Figure, NodeLink, Panel, View } from '../parts/layout.js';
import { BarPlot } from '../parts/plot.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table, type Column } from '../parts/table.js';
import { useRead } from '../reads.js';
import { useParameter } from '../url.js';

const PERIODS: [string, string][] = [
  ['24h', '24 hours'],
  ['7d', '7 days'],
  ['30d', '30 days'],
  ['90d', '90 days'],
  ['365d', 'year'],
];
const HEADLINES = ['Availability', 'GPU-hours lost', 'Episodes', 'Time to repair', 'Time between failures'];
const BARS_OVER_TIME = 84;
const LONGEST_BARS = 8;
const DAYS_BY_THE_HOUR_MS = 7.5 * 86_400_000;

export function ReportView(): VNode {
  const [since, setSince] = useParameter('since', '30d');
  const [by, setBy] = useParameter('by', 'fault');
  const report = useRead('getReport', { since, by });
  const labels = useRead('getFleetMap', {}).data?.labels ?? [];
  const tools = (
    <>
      <Choice label="Last" value={since} options={PERIODS} onChange={setSince} />
      <Choice label="By" value={by} options={[...GROUPINGS, ...labels].map((key) => [key, key])} onChange={setBy} />
    </>
  );
  return (
    <View title="Reliability" beside={report.data && <span class="muted">{titleOf(report.data)}</span>} tools={tools}>
      <Loaded from={report}>{(loaded) => <Findings report={loaded} />}</Loaded>
    </View>
  );
}

function Findings({ report }: { report: Report }): VNode {
  const totals = totalRows(report.totals);
  const others = totals
    .filter(([name = '']) => !HEADLINES.includes(name))
    .map(([name = '', value, remark]): [string, VNode] => [
      name,
      <>
        <strong>{value}</strong> {remark && <span class="muted">({remark})</span>}
      </>,
    ]);
  const longest = report.rows.slice(0, LONGEST_BARS);
  const title = `GPU-hours lost, by ${report.by}`;
  return (
    <>
      {caveatsOf(report).map((caveat) => (
        <Banner tone="grey" title="Note:">
          {caveat}
        </Banner>
      ))}
      <div class="panel figures">
        {totals
          .filter(([name = '']) => HEADLINES.includes(name))
          .map(([name = '', value = '', remark]) => (
            <Figure title={name} value={value}>
              {remark}
            </Figure>
          ))}
      </div>
      {report.rows.length === 0 ? (
        <div class="panel">
          <Empty title="No node was out of service in this period" />
        </div>
      ) : (
        <>
          <OverTime {...report} />
          <div class="halves">
            <Panel title={title}>
              <BarPlot
                sideways
                title={title}
                labels={longest.map(({ name }) => name)}
                series={[{ name: 'GPU-hours', tone: 'blue', values: longest.map((row) => row.gpuHoursLost) }]}
              />
            </Panel>
            <Panel title="In all">
              <div class="padded">
                <Facts of={Object.fromEntries(others)} />
              </div>
            </Panel>
          </div>
          {tablesOf(report, Infinity).map((table) => (
            <Listing key={table.title} {...table} />
          ))}
        </>
      )}
    </>
  );
}

function OverTime({ since, until, outOfService: { unplanned, planned } }: Report): VNode {
  const [start, length] = [Date.parse(since), Date.parse(until) - Date.parse(since)];
  const step = Math.ceil(unplanned.length / BARS_OVER_TIME);
  const firsts = unplanned.flatMap((_, index) => (index % step === 0 ? index : []));
  const means = (values: number[]): number[] => firsts.map((first) => mean(values.slice(first, first + step)));
  const labels = firsts
    .map((first) => start + (length * first) / unplanned.length)
    .map((at) => (length < DAYS_BY_THE_HOUR_MS ? momentText(at).slice(0, -3) : dayText(at)));
  const title = 'Nodes out of service';
  return (
    <Panel title={title} tools={<span class="muted">The mean over each bar's time, in UTC</span>}>
      <BarPlot
        title={title}
        labels={labels}
        series={[
          { name: 'Unplanned', tone: 'blue', values: means(unplanned) },
          { name: 'Planned', tone: 'amber', values: means(planned) },
        ]}
      />
    </Panel>
  );
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

function Listing({ title, columns: titles, names, rows }: Figures): VNode {
  const columns = titles.map((heading, index): Column<string[]> => ({
    title: heading,
    kind: index < names ? undefined : 'number',
    cell: (row) => (heading === 'Node' ? <NodeLink node={row[index] ?? ''} /> : row[index]),
  }));
  return (
    <Panel title={title}>
      <Table rows={rows} columns={columns} keyOf={(row) => row.slice(0, names).join('\n')} atOnce={15} />
    </Panel>
  );
}
