/** The steps of docs/nvsentinel.md, beside NVSentinel's real connector, modules and janitor. */
import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { reload } from '../../support/reload.js';
import { deployTheirModules, MODULES } from '../../support/their-deployments.js';
import { NO_BREAKER } from '../nvsentinel/config.js';
import { startBesideNvsentinel } from '../nvsentinel/stage.js';
import { buildFleet } from './fleet.js';

export type Mode = 'all three modules' | 'fault-quarantine alone';

/** For the whole of a switch, in which the janitor looks at each reboot only once a minute. */
export const SWITCH_MS = 1_500_000;

interface Step {
  take: (stage: Stage) => Promise<unknown>;
  /** After it, one of the systems repairs every node. */
  leavesRepairs?: boolean;
  /** It waits for the reboots that are under way. */
  waits?: boolean;
  /** After it, a person holds a node. */
  thenHold?: boolean;
}

type Stage = Awaited<ReturnType<typeof startStage>>;

const POOL = ['--selector', 'pool=a'];

const STEPS = {
  'stop their modules': { take: ({ stop }) => stop() },
  adopt: { take: ({ rig }) => rig.json('adopt', '--yes') },
  enforce: { take: ({ configure }) => configure({ dryRun: false }), leavesRepairs: true },
  'hold a node': { take: () => Promise.resolve(), leavesRepairs: true, thenHold: true },
  'hand back': { take: ({ rig }) => rig.json('handback', '--yes'), waits: true },
  'start their modules': { take: ({ start }) => start() },
  'go to dry run': { take: ({ configure }) => configure({ dryRun: true }) },
  uninstall: { take: ({ rig }) => rig.serve.kill('SIGTERM'), leavesRepairs: true },

  'enforce in the pool': {
    take: ({ configure }) => configure({ dryRun: false, enforceSelector: 'lazaret.dev/adopted=true' }),
    leavesRepairs: true,
  },
  'adopt the pool': {
    async take({ rig }) {
      const { stdout, stderr } = await rig.cli('adopt', '--yes', '-o', 'json', ...POOL);
      expect(stderr).toBe('');
      const skipped = JSON.parse(stdout).filter(({ result }) => result === 'skipped');
      for (const { why } of skipped) expect(why).toMatch(/keeps it for now|may be running/);
    },
    leavesRepairs: true,
  },
  'hand the pool back': { take: ({ rig }) => rig.json('handback', '--yes', ...POOL), waits: true, leavesRepairs: true },
} satisfies Record<string, Step>;

async function startStage(mode: Mode) {
  const isAlone = mode === 'fault-quarantine alone';
  const replaced = isAlone ? MODULES.slice(0, 1) : MODULES;
  const ofMode = isAlone && {
    drain: { enabled: false },
    remediation: { enabled: false },
    nvsentinel: { store: { writeStatus: true } },
  };
  const theirs = { quarantine: NO_BREAKER };
  const settings = { breaker: { enabled: false }, ...ofMode };
  const beside = await startBesideNvsentinel({ theirs, ours: { ...settings, dryRun: true }, realJanitor: true });
  const { rig, nvsentinel, importedConfig } = beside;
  const deployments = await deployTheirModules(rig.kube, await readFile(nvsentinel.files[0], 'utf8'));
  return {
    ...beside,
    configure: (changes: object) => reload(rig, importedConfig({ ...settings, ...changes })),
    stop: () => Promise.all([nvsentinel.stop(...replaced), deployments.scale(0, replaced)]),
    start: () => Promise.all([nvsentinel.start(...replaced), deployments.scale(1, replaced)]),
  };
}

export async function switchThereAndBack(mode: Mode, names: (keyof typeof STEPS)[]) {
  const stage = await startStage(mode);
  const fleet = await buildFleet(stage, names.length + 1, names.includes('adopt the pool'));
  const theirDrain = {
    'healthevent.nodename': 'held',
    'healtheventstatus.nodequarantined': 'Quarantined',
    'healtheventstatus.userpodsevictionstatus.status': 'InProgress',
  };
  const isHeldDraining = async () =>
    mode === 'all three modules'
      ? (await stage.rig.status('held')).phase === 'draining'
      : (await stage.nvsentinel.events.countDocuments(theirDrain)) > 0;

  await fleet.enter(0);
  await fleet.actedOn(0);
  for (const [gap, name] of names.entries()) {
    const step: Step = STEPS[name];
    await Promise.all([step.take(stage), step.waits && fleet.letRebootsGoOn(gap)]);
    if (step.thenHold) await fleet.holdInMidDrain(isHeldDraining);
    await fleet.letRebootsGoOn(gap - 1);
    await fleet.enter(gap + 1);
    if (step.leavesRepairs) await fleet.actedOn(gap + 1);
  }
  await fleet.letRebootsGoOn(names.length);
  await fleet.enter(names.length + 1);
  await fleet.finish();
}

export const WHOLE_FLEET: (keyof typeof STEPS)[] = [
  'stop their modules',
  'adopt',
  'enforce',
  'hold a node',
  'hand back',
  'start their modules',
  'go to dry run',
  'hand back',
  'uninstall',
];

export const ONE_POOL: (keyof typeof STEPS)[] = [
  'enforce in the pool',
  'adopt the pool',
  'hold a node',
  'adopt the pool',
  'hand the pool back',
  'uninstall',
];

export const POOL_THEN_FLEET: (keyof typeof STEPS)[] = [
  'enforce in the pool',
  'adopt the pool',
  'hand the pool back',
  'adopt the pool',
  'stop their modules',
  'enforce',
  'adopt',
  ...WHOLE_FLEET.slice(WHOLE_FLEET.indexOf('hold a node')),
];
