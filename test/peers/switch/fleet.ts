/** Nodes that fall into every state between any two steps of a switch, and what must become of each. */
import { expect } from 'vitest';
import { bootIdOf, type Pod } from '../../../core/kubernetes.js';
import { readProgress } from '../../../nvsentinel/handover/modules.js';
import { gpuFault, healthyFor, seenAgain, type SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { until } from '../../support/until.js';
import type { BesideNvsentinel } from '../nvsentinel/stage.js';

interface Kind {
  /** When its pod ends, if it has one. */
  podEnds?: 'next step' | 'last' | 'never';
  clears: 'on reboot' | 'next step' | 'last' | 'never';
  asks?: string;
  /** Its reboot hangs until the next step has begun. */
  hangs?: boolean;
}

const KINDS = {
  idle: { clears: 'on reboot' },
  rebooting: { clears: 'on reboot', hangs: true },
  finishing: { podEnds: 'next step', clears: 'on reboot' },
  draining: { podEnds: 'last', clears: 'on reboot' },
  recovering: { podEnds: 'never', clears: 'next step' },
  unrepairable: { clears: 'last', asks: 'CONTACT_SUPPORT' },
} satisfies Record<string, Kind>;

/** Their drainer looks again after up to two minutes, and the janitor after one. */
const REPAIR_MS = 420_000;
/** No machine has a new boot ID the moment that it is told to reboot. */
const SHUTDOWN_MS = 5000;
const MARKS = /^(lazaret\.dev\/|quarantineHealthEvent|k8saas\.nvidia\.com\/(cordon-|Managed))/;

interface Member extends Kind {
  name: string;
  gap: number;
  bootId: string;
  pod?: Pod;
  fault?: SandboxEvent;
  hasCleared?: boolean;
}

/** `gaps` is how many places there are before, between and after the steps. */
export async function buildFleet({ rig, nvsentinel }: BesideNvsentinel, gaps: number, otherPool: boolean) {
  const members: Member[] = [];
  async function add(name: string, gap: number, kind: Kind, pool = 'a') {
    await rig.addNode(name);
    const node = await rig.patchNode(name, { metadata: { labels: { pool } } });
    await rig.setKnobs(name, { 'after-repair': 'silent', 'reboot-delay-ms': kind.hangs ? 'never' : SHUTDOWN_MS });
    const member = { ...kind, name, gap, bootId: bootIdOf(node), pod: kind.podEnds && (await rig.addPod(name)) };
    members.push(member);
    return member as Member;
  }
  for (let gap = 0; gap < gaps; gap++) {
    await Promise.all(Object.entries(KINDS).map(([kind, traits]) => add(`${kind}-${gap}`, gap, traits)));
    if (otherPool) await add(`other-pool-${gap}`, gap, KINDS.finishing, 'b');
  }
  const held = await add('held', NaN, { podEnds: 'never', clears: 'never' });

  async function report(member: Member) {
    member.fault = gpuFault(member.name, { recommendedAction: member.asks ?? 'RESTART_VM' });
    await nvsentinel.send(member.fault);
  }
  async function clear(member: Member) {
    member.hasCleared = true;
    if (member.fault) await nvsentinel.send(healthyFor(member.fault));
  }
  async function endPod({ name, pod }: Member) {
    expect(rig.repairs(name), `repairs of ${name} under its pod`).toEqual([]);
    if (pod) await rig.setPodKnobs(pod, { 'run-for': 0 });
  }
  const each = (wanted: (member: Member) => unknown, work: (member: Member) => unknown) =>
    Promise.all(members.filter(wanted).map(work));
  const isCordoned = async (name: string) => (await rig.node(name)).spec.unschedulable === true;

  async function theirWork() {
    const { droppedBefore } = await readProgress(rig.kube, []);
    const drain = 'healtheventstatus.userpodsevictionstatus.status';
    const awaitsRepair = {
      [drain]: { $in: ['Succeeded', 'AlreadyDrained'] },
      'healtheventstatus.faultremediated': null,
      'healthevent.ishealthy': false,
    };
    const unfinished = { $or: [{ [drain]: 'InProgress' }, awaitsRepair] };
    return nvsentinel.events.findOne({ createdAt: { $gt: new Date(droppedBefore) }, ...unfinished });
  }

  // Like their monitors, it says each thing once.
  const monitor = setInterval(() => {
    const requested = (member: Member) => !member.hasCleared && rig.repairs(member.name).length > 0;
    void each(requested, async (member) => {
      const hasBooted = bootIdOf(await rig.node(member.name)) !== member.bootId;
      if (hasBooted && !member.hasCleared) await clear(member);
    }).catch(() => undefined);
  }, 500).unref();

  return {
    /** The faults of this gap come, and those of the last go on. */
    async enter(gap: number) {
      await each((one) => one.gap === gap - 1 && one.podEnds === 'next step', endPod);
      await each((one) => one.gap === gap - 1 && one.clears === 'next step', clear);
      await each((one) => one.gap === gap, report);
    },
    /** Waits until the faults of this gap have been acted on as far as they can be. */
    actedOn: (gap: number) =>
      each(
        (one) => one.gap === gap,
        ({ name, clears, podEnds }) =>
          clears === 'on reboot' && !podEnds
            ? until(`a repair of ${name}`, () => rig.repairs(name).length > 0)
            : until(`a cordon of ${name}`, () => isCordoned(name)),
      ),
    letRebootsGoOn: (gap: number) =>
      each(
        (one) => one.hangs && one.gap <= gap,
        ({ name }) => rig.setKnobs(name, { 'reboot-delay-ms': SHUTDOWN_MS }),
      ),
    /** A person holds a node in the middle of its drain, and then its pod ends. */
    async holdInMidDrain(isDraining: () => Promise<boolean>) {
      await report(held);
      await until('the drain of held', isDraining);
      await rig.json('hold', held.name, '--ticket', 'T-1');
      await until('the drain of held to stop', async () => !(await isDraining()));
      await endPod(held);
    },

    /** With NVSentinel alone in charge, all that is left comes to its end. */
    async finish() {
      if (held.fault) await nvsentinel.send(seenAgain(held.fault));
      const waiting = (one: Member) => one.podEnds === 'last' || one.clears === 'last';
      await each(waiting, ({ name }) => until(`a cordon of ${name}`, () => isCordoned(name)));
      await each((one) => one.podEnds === 'last', endPod);
      await each((one) => one.clears === 'last', clear);

      const stateOf = async ({ name, pod, podEnds }: Member) => {
        const { metadata, spec } = await rig.node(name);
        const marks = Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => MARKS.test(key));
        const lostPod = podEnds === 'never' && pod && (await rig.pod(pod))?.status?.phase !== 'Running';
        return { name, cordoned: !!spec.unschedulable, marks, repairs: rig.repairs(name).length, lostPod: !!lostPod };
      };
      const others = members.filter((one) => one !== held);
      const wanted = others.map(({ name, clears }) => {
        return { name, cordoned: false, marks: [], repairs: Number(clears === 'on reboot'), lostPod: false };
      });
      await expect.poll(() => Promise.all(others.map(stateOf)), { timeout: REPAIR_MS, interval: 2000 }).toEqual(wanted);

      // A drain that nobody has cancelled would now go on to reboot a node in service.
      await each((one) => one.podEnds === 'never' && one !== held, endPod);
      await until('their modules to have no work left', async () => !(await theirWork()), REPAIR_MS);
      clearInterval(monitor);
      const repairs = (name: string) => ({ name, repairs: rig.repairs(name).length });
      expect(wanted).toMatchObject(others.map(({ name }) => repairs(name)));
      expect(await stateOf(held)).toMatchObject({ cordoned: true, repairs: 0 });
    },
  };
}
