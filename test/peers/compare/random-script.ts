import { Random } from '../../simulation/random.js';
import {
  fault,
  gpu,
  healthy,
  HOT,
  OTHER_CHECK,
  OUR_OPT_OUT,
  pci,
  THEIR_OPT_OUT,
  uuid,
  WORKING_POD,
  type Script,
  type ScriptedEvent,
  type Step,
} from './scripts.js';

const CHECKS = [{}, {}, {}, OTHER_CHECK, HOT, { agent: 'syslog-health-monitor' }, { agent: 'unknown-monitor' }];
const ENTITIES = [[], [gpu(0)], [gpu(1)], [gpu(0), gpu(1)], [pci(0), uuid(0)], [pci(1), uuid(1)], [uuid(0)], [pci(0)]];
const CODES = [[], ['79'], ['79'], ['48'], ['48', '79']];
const ACTIONS = ['NONE', 'CONTACT_SUPPORT', 'RESTART_VM', 'RESTART_BM', 'COMPONENT_RESET', 'COMPONENT_RESET'];

export function randomScript(seed: number, rounds: number): Script {
  const random = new Random(seed);
  const faults: ScriptedEvent[] = [];
  let optOut: string | undefined;

  function newFault(mayReplace: boolean) {
    const custom = {
      recommendedAction: 'CUSTOM',
      customRecommendedAction: random.pick(['power-cycle', 'call-vendor']),
    };
    const event = fault({
      entitiesImpacted: random.pick(ENTITIES),
      errorCode: random.pick(CODES),
      recommendedAction: mayReplace && random.chance(0.3) ? 'REPLACE_VM' : random.pick(ACTIONS),
      ...random.pick(CHECKS),
      ...(random.chance(0.1) && custom),
      ...(random.chance(0.1) && { isFatal: false }),
      ...(random.chance(0.1) && { quarantineOverrides: random.pick([{ force: true }, { skip: true }]) }),
      ...(seed % 4 > 0 && { metadata: { creator_id: 'someone' } }),
      ...(random.chance(0.15) && { drainOverrides: random.pick([{ force: true }, { skip: true }, { skip: true }]) }),
    });
    faults.push(event);
    return event;
  }

  function clear() {
    const { agent, checkName, entitiesImpacted = [], errorCode = [] } = random.pick(faults);
    const swapped = entitiesImpacted.map((one) => (one.entityType === 'GPU_UUID' ? uuid(7) : one));
    const lowerCase = entitiesImpacted.map((one) => ({ ...one, entityType: one.entityType.toLowerCase() }));
    const parts = [entitiesImpacted.slice(0, 1), entitiesImpacted.slice(1), swapped, lowerCase, random.pick(ENTITIES)];
    return healthy({
      ...(agent && { agent }),
      ...(checkName && { checkName }),
      entitiesImpacted: random.chance(0.55) ? random.pick([[], entitiesImpacted]) : random.pick(parts),
      errorCode: random.pick([[], [], [], errorCode, random.pick(CODES)]),
      ...(random.chance(0.04) && { version: random.pick([0, 2]) }),
    });
  }

  function event(isLast: boolean): ScriptedEvent {
    const kind = faults.length === 0 ? 'new' : random.weighted({ new: 3, repeat: 1, changed: 1, clear: 5 });
    const made = {
      new: () => newFault(isLast),
      repeat: () => random.pick(faults),
      changed: () => ({ ...random.pick(faults), recommendedAction: random.pick(ACTIONS) }),
      clear,
    }[kind]();
    return {
      ...made,
      ...(random.chance(0.06) && { processingStrategy: random.pick(['STORE_ONLY', 'STORE_AND_ANALYSE']) }),
      ...(random.chance(0.15) && { stamp: random.pick(['early', 'early', 'ancient', 'ahead'] as const) }),
    };
  }

  function step(isLast: boolean): Step {
    // An uncordon of an opted-out node is no override for Lazaret, and leaves no trace to compare by.
    const kind = random.weighted({ one: 14, two: 3, label: optOut ? 6 : 1, uncordon: optOut ? 0 : 1.5 });
    if (kind === 'uncordon') return kind;
    if (kind !== 'label') return { send: kind === 'one' ? [event(isLast)] : [event(false), event(false)] };
    const key = optOut ?? random.pick([THEIR_OPT_OUT, THEIR_OPT_OUT, OUR_OPT_OUT]);
    optOut = optOut ? undefined : key;
    return { labels: { [key]: optOut ? 'false' : null } };
  }

  const pods = random.chance(0.3) ? [WORKING_POD] : [];
  return {
    name: `seed-${seed}`,
    pods,
    steps: Array.from({ length: rounds }, (_, round) => step(round === rounds - 1)),
  };
}
