import type { GpuLook } from '../../../agent/gpu/query.js';
import { XmlOutput, type GpuState } from '../../../agent/gpu/smi-output.js';
import { emptyMemory, type Memory } from '../../../agent/memory.js';
import { Monitor } from '../../../agent/monitor.js';
import type { Port, PortLook } from '../../../agent/nic/ports.js';
import type { EventInput } from '../../../client/send.js';
import { AGENT_DEFAULTS, type AgentSettings } from '../../../core/detection/settings.js';
import type { HealthEvent } from '../../../core/event.js';
import { fold } from '../../../core/faults/fold.js';
import { emptyLedger } from '../../../core/ledger.js';
import { parseEvents } from '../../../ingest/parse/events.js';
import { matched, oneByOne, PACKS } from '../../core/patterns/support.js';
import { brief, smiXml } from '../support.js';

export const [SECOND, MINUTE] = [1000, 60_000];
export const OTHER = '0000:5e:00';

/** A monitor whose events go through ingest's parser and the real fold. */
export function watch(settings: Partial<AgentSettings> = {}) {
  const events: EventInput[] = [];
  let [now, boots, sequence, memory] = [Date.UTC(2026, 0), 1, 0, emptyMemory()];
  let monitor: Monitor;
  function start(kept: Memory) {
    memory = JSON.parse(JSON.stringify(kept));
    const machine = { node: 'n1', bootId: `boot-${boots}`, bootedAt: now - MINUTE };
    monitor = new Monitor(machine, memory, { ...AGENT_DEFAULTS, ...settings }, (event) => events.push(event));
    monitor.begin(now);
  }
  start(memory);
  const node = {
    events,
    wait: (milliseconds: number) => void ((now += milliseconds), monitor.flush(now)),
    restart: () => start(memory),
    loseState: () => start(emptyMemory()),
    reboot: () => (boots++, start(memory)),
    log(...texts: string[]) {
      for (const text of texts) {
        const finding = monitor.read({ text, sequence: ++sequence, uptime: 0, isKernels: true });
        if (finding) monitor.log(finding, sequence, now);
        monitor.flush(now);
      }
    },
    look(xml: string[], more: Partial<GpuLook> = {}, logReadTo = sequence) {
      const gpus: GpuState[] = [];
      new XmlOutput((gpu) => gpus.push(gpu)).write(smiXml(...xml));
      const look: GpuLook = { outcome: 'answered', problem: '', gpus, unreachable: [], links: new Map(), ...more };
      monitor.judgeGpus(monitor.observeGpus(look), logReadTo, now);
    },
    /** Looks, and again after that time. */
    lasting(time: number, look: () => unknown) {
      look();
      node.wait(time);
      look();
    },
    ports: (...ports: Port[]) => monitor.judgePorts({ ports, cards: node.cards }, now),
    cards: new Map() as PortLook['cards'],
    patterns: () => matched(oneByOne(parseEvents(Buffer.from(JSON.stringify(events))) as HealthEvent[], PACKS)).sort(),
    faults() {
      const parsed = events.length > 0 ? parseEvents(Buffer.from(JSON.stringify(events))) : [];
      const { faults } = fold(emptyLedger('n1'), parsed as HealthEvent[], ['GPU_UUID']);
      return faults.map(({ event }) => brief({ ...event, customRecommendedAction: undefined })).sort();
    },
  };
  return node;
}
