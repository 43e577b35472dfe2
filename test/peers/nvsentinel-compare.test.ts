/** Both systems get the same events. `lazaret compare` must explain each difference, and agree with the real Nodes. */
import { beforeAll, expect, test } from 'vitest';
import { DELIBERATE } from '../../nvsentinel/compare/causes.js';
import { CACHE_LAG_MS } from '../../nvsentinel/compare/their-quarantine.js';
import { nodePath } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { isCordoned, newNode } from '../support/neighbours/setting.js';
import { until } from '../support/until.js';
import { KNOWN_SCRIPTS } from './compare/known-scripts.js';
import { OUR_POOL, Player, type Shown } from './compare/player.js';
import { randomScript } from './compare/random-script.js';
import { THEIR_CONFIG, type Script } from './compare/scripts.js';
import { startBesideNvsentinel, type BesideNvsentinel } from './nvsentinel/stage.js';

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const SEEDS = Number(process.env.SEEDS ?? 12);
const ROUNDS = 10;
/** For a twin to follow, which may have to finish a repair before its release. */
const TWIN_WAIT_MS = 40_000;

let stage: BesideNvsentinel;

beforeAll(async () => {
  // Lazaret would put back an uncordon that follows its reboot.
  const ours = { enforceSelector: `pool=${OUR_POOL.pool}`, recovery: { bootGrace: '0s' } };
  stage = await startBesideNvsentinel({ theirs: THEIR_CONFIG, ours });
});

/** Returns all that `compare` has shown for each pair. One that fails is told in full, and the others play on. */
async function play(scripts: Script[]) {
  const player = new Player(stage);
  await player.add(scripts);
  const seen = new Map<string, Shown>();
  async function check(when: string) {
    const differences = await player.compare();
    const isRight = async () => (await player.misjudged(differences)).length === 0;
    await until('the twins', isRight, TWIN_WAIT_MS).catch(() => undefined);
    for (const { pair, claim, truth } of await player.misjudged(differences)) {
      expect.soft(claim, `${when} of ${await player.story(pair)}\n`).toBe(truth);
      player.pairs.splice(player.pairs.indexOf(pair), 1);
    }
    for (const one of differences) seen.set([one.node, one.eventId, one.nvsentinel, one.lazaret].join(), one);
  }
  for (let round = 0; scripts.some(({ steps }) => round < steps.length); round++) {
    await player.play(round);
    await check(`after step ${round + 1}`);
  }
  await player.endPods();
  await check('at the end');
  return Promise.all(
    player.pairs.map(async (pair) => ({
      ...pair,
      shown: [...seen.values()].filter(({ node }) => node === pair.theirs),
      story: await player.story(pair),
    })),
  );
}

test(
  'random events lead to no difference that is not deliberate, and to none that is missed',
  { timeout: 600_000 + 5000 * SEEDS },
  async () => {
    const played = await play(Array.from({ length: SEEDS }, (_, index) => randomScript(FIRST_SEED + index, ROUNDS)));
    const isDeliberate = ({ causes }: Shown) => causes.length > 0 && causes.every((cause) => cause in DELIBERATE);
    const firstRepair = (node: string) => stage.rig.repairs(node)[0]?.kind;
    const agreed = played.filter(({ shown }) => shown.length === 0);
    const causes = played.flatMap(({ shown }) => shown.flatMap((one) => one.causes)).sort();
    const counts = [...new Set(causes)].map((cause) => `${causes.filter((one) => one === cause).length} ${cause}`);
    console.log(`${agreed.length} of ${played.length} scripts with no difference; ${counts.join(', ')}`);

    for (const { shown, story } of played)
      expect
        .soft(
          shown.filter((one) => !isDeliberate(one)),
          story,
        )
        .toEqual([]);
    await expect
      .poll(
        () => agreed.filter(({ theirs, ours }) => firstRepair(theirs) !== firstRepair(ours)).map(({ story }) => story),
        { timeout: TWIN_WAIT_MS },
      )
      .toEqual([]);
  },
);

test('each deliberate difference is what the real programs do', async () => {
  const played = await play(KNOWN_SCRIPTS);
  const found = played.map(({ script, shown }) => [
    script.name,
    shown.map(({ nvsentinel, lazaret, causes }) => `${nvsentinel} / ${lazaret}: ${causes.join()}`),
  ]);
  expect(Object.fromEntries(found)).toEqual(Object.fromEntries(KNOWN_SCRIPTS.map((one) => [one.name, one.expected])));
});

test('their tripped breaker keeps a node that has recovered', async () => {
  const { rig, nvsentinel } = stage;
  const player = new Player(stage);
  await nvsentinel.stop('fault-quarantine');
  await nvsentinel.configure({ ...THEIR_CONFIG, quarantine: { circuitBreaker: { percentage: 1 } } });
  // 1% of the fleet, with these nodes in it.
  const limit = Math.ceil((await rig.kube.list(nodePath())).length / 99);
  const nodes = await Promise.all(Array.from({ length: limit }, () => newNode(rig)));
  const [first, ...others] = nodes.map((node) => gpuFault(node, { recommendedAction: 'NONE' }));
  await nvsentinel.start('fault-quarantine');
  await nvsentinel.send(first!, ...others);
  await until('the first cordon', () => isCordoned(rig, first!.nodeName));
  const cordonedAt = Date.now();
  await until('their cache to have that', () => Date.now() > cordonedAt + 2 * CACHE_LAG_MS);
  await nvsentinel.send(healthyFor(first!));

  await expect
    .poll(async () => (await player.compare('--settle', '1ms')).filter(({ node }) => node === first!.nodeName))
    .toMatchObject([{ nvsentinel: 'keep', lazaret: 'release', stands: true, causes: ['breaker'] }]);
  expect(await isCordoned(rig, first!.nodeName)).toBe(true);
});
