// Writes examples/trace.json: a made-up month on a small fleet, the same on every run.
import { writeFileSync } from 'node:fs';

const NODES = 12;
const DAYS = 30;
const FAULTS = 20;
const KINDS = [
  { Level: 'Hardware Failure', Class: 'GPU', Desc: 'Uncorrectable memory error' },
  { Level: 'Hardware Failure', Class: 'GPU', Desc: 'Fell off the bus' },
  { Level: 'Hardware Failure', Class: 'NIC', Desc: 'Port down' },
  { Level: 'Software Failure', Class: 'Driver', Desc: 'Not responding' },
];

let state = 2026;
const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
const below = (count) => Math.floor(random() * count);

function fault(node, start, length, kind) {
  const record = (day, type) => ({
    node_id: `trace-${String(node).padStart(2, '0')}`,
    event_time: Number(day.toFixed(3)),
    event_type: type,
    fault_type: kind,
  });
  return [record(start, 'fault_start'), record(start + length, 'fault_end')];
}

const records = [
  // Like recorded faults, most are short and a few last for days.
  ...Array.from({ length: FAULTS }, () =>
    fault(1 + below(NODES), random() * DAYS, 8 * random() ** 2, KINDS[below(KINDS.length)]),
  ),
  // One of zero length, and two that overlap on a node.
  fault(1, 2, 0, KINDS[0]),
  fault(2, 10, 6, KINDS[1]),
  fault(2, 12, 6, KINDS[2]),
]
  .flat()
  .sort((a, b) => a.event_time - b.event_time);

const lines = records.map((record) => `  ${JSON.stringify(record)}`);
writeFileSync(new URL('../examples/trace.json', import.meta.url), `[\n${lines.join(',\n')}\n]\n`);
