import { expect, it } from 'vitest';
import type { HealthEvent } from '../../../core/event.js';
import { EventTally } from '../../../core/report/event-tally.js';
import { evidenceAsMarkdown } from '../../../core/report/evidence-markdown.js';
import { evidenceFrom } from '../../../core/report/evidence.js';
import type { EpisodeRecord } from '../../../core/report/record.js';
import { at, entities, fault, healthy } from '../support.js';
import { hour, outage } from './support.js';

function evidenceOf(records: EpisodeRecord[], events: HealthEvent[] = []) {
  const tally = new EventTally();
  for (const event of events) tally.add(event);
  return evidenceFrom({ node: 'a', since: hour(0), until: hour(100), records, tally, journalSince: hour(50) });
}

it('tells what was tried for a GPU, and that its fault came back in another machine', () => {
  const gpu = { fault: { gpu: 'GPU-1', serial: '1654922' } };
  const acts = [{ at: hour(1), by: 'the-operator', what: 'retry' }];
  const evidence = evidenceOf([
    outage('old', 0, 5, { ...gpu, actions: ['reset', 'reboot'], acts, pods: ['secret/job'] }),
    outage('a', 10, 11, { kind: 'planned', faults: [] }),
    outage('a', 90, undefined, { ...gpu, machine: { uid: 'u', serial: 'SN-7' }, ticket: 'RMA-3' }),
  ]);
  expect(evidence).toMatchObject({
    totals: { episodes: 2, repairs: 3, hoursOutOfService: 15 },
    machines: [{ nodes: ['old'] }, { nodes: ['a'], serial: 'SN-7' }],
    gpus: [{ uuid: 'GPU-1', serial: '1654922' }],
    episodes: [
      {
        machine: 1,
        faults: [{ cameBackAt: '2026-03-05T17:59:58.000Z' }],
        repairs: [{ faultStayed: true }, { faultStayed: false }],
      },
      { machine: 2, endedAt: undefined },
    ],
  });
  const markdown = evidenceAsMarkdown(evidence);
  for (const fact of [
    'SN-7',
    '1654922',
    'RMA-3',
    '    fell off the bus',
    'Repair `reset` succeeded. The fault stayed.',
  ])
    expect(markdown).toContain(fact);
  expect(markdown + JSON.stringify(evidence)).not.toMatch(/the-operator|secret/);
});

it('counts warnings and the lines of floods, and keeps a fatal fault beside any number of them', () => {
  const remap = { isFatal: false, errorCode: ['63'], entitiesImpacted: entities('PCI:0000:3b:00 GPU_UUID:GPU-1') };
  const { reports, gpus, reportsLeftOut } = evidenceOf(
    [],
    [
      fault({ ...remap, message: 'row remapped', metadata: { serial: '16' } }),
      fault({ ...remap, message: 'row remapped', metadata: { count: '40' }, generatedTimestamp: at(-600) }),
      healthy(),
      ...Array.from({ length: 500 }, (_, code) => fault({ isFatal: false, errorCode: [`w${code}`] })),
      fault({ errorCode: ['79'] }),
    ],
  );
  expect(reports.slice(0, 2)).toMatchObject([
    { fault: 'GpuXidError 79', count: 1 },
    { fault: 'GpuXidError 63', count: 41, first: '2026-01-02T09:50:00.000Z', messages: [{ text: 'row remapped' }] },
  ]);
  expect([gpus, reportsLeftOut]).toEqual([[{ uuid: 'GPU-1', serial: '16', pci: '0000:3b:00' }], 401]);
});

it("keeps a sender's text from being read as Markdown", () => {
  const text = 'a`|\\|<img src=x>\n# b\x1b[2J';
  const markdown = evidenceAsMarkdown(evidenceOf([], [fault({ checkName: text, message: `\`\`\`\n${text}` })]));
  expect(markdown.split('\n').filter((line) => line.includes('<img'))).toEqual([
    expect.stringContaining("| `a'\\|\\|<img src=x> # b [2J` | - | yes |"),
    '    2026-01-02T09:59:00Z ``` a`|\\|<img src=x> # b [2J',
  ]);
});
