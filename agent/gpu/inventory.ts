/** Holds a look at the GPUs against what the machine has had, and what it should have. */
import { PERSON } from '../../core/detection/code.js';
import type { GpuIdentity, Observation } from '../finding.js';
import { identityOf, observeGpu } from './observe.js';
import type { GpuLook } from './query.js';
import type { GpuState, Links } from './smi-output.js';

/** By address. It outlasts reboots, or a GPU that does not come back would count as never there. */
export type KnownGpus = Record<string, GpuIdentity & { links?: number }>;

/** A GPU that is being reset stays on the bus, and is not listed meanwhile. */
const RESET_MS = 120_000;

/** Also brings `known` up to date. */
export function observeGpus(look: GpuLook, known: KnownGpus, expected: number): Observation[] {
  const { outcome, problem, gpus, unreachable, bus } = look;
  const onBus = [...(bus?.values() ?? [])].filter((use) => use === 'ours');
  const hasGpus = [gpus, unreachable, onBus, Object.keys(known)].some((some) => some.length > 0);
  const hung: Observation = { key: 'nvidia_smi_hung', bad: outcome === 'hung', text: problem };
  if (!hasGpus) return outcome === 'absent' ? [] : [{ ...hung, isRelative: true }];

  const present = gpus.filter((gpu) => !gpu.isLost);
  const gone = takeStock(present, bus, known).map((gpu): Observation => ({
    key: 'gpu_missing',
    gpu,
    bad: false,
    text: '',
    isUnseen: true,
  }));
  const count = `nvidia-smi lists ${present.length} of ${expected} GPUs`;
  const lasting = onBus.length >= expected ? RESET_MS : undefined;
  const isCounted = expected > 0 && outcome === 'answered';
  return [
    hung,
    ...(hung.bad ? [] : [{ key: 'nvidia_smi_failed' as const, bad: outcome !== 'answered', text: problem }]),
    ...gone,
    ...presence(look, present, known),
    ...(isCounted ? [{ key: 'gpu_count_low' as const, bad: present.length < expected, text: count, lasting }] : []),
    ...present.flatMap((gpu) => [...observeGpu(gpu), ...observeLinks(gpu, present, look.links, known)]),
  ];
}

/** Returns the addresses at which no GPU is expected any more. */
function takeStock(present: GpuState[], bus: GpuLook['bus'], known: KnownGpus): string[] {
  const newcomers = present.filter(({ address }) => !known[address]);
  const vacated = Object.keys(known).filter((gpu) => !bus?.has(gpu) && !present.some(({ address }) => address === gpu));
  // A virtual machine that was stopped can come back with its GPUs at other addresses.
  const moved = vacated.slice(0, newcomers.length);
  const handedOver = Object.keys(known).filter((gpu) => bus?.get(gpu) === 'elsewhere');
  for (const gpu of [...moved, ...handedOver]) delete known[gpu];
  for (const gpu of present) {
    const [before, identity] = [known[gpu.address], identityOf(gpu)];
    // A sick GPU may not tell its UUID.
    if (!before || (identity.uuid && identity.uuid !== before.uuid)) known[gpu.address] = identity;
  }
  return [...moved, ...handedOver];
}

/** When nvidia-smi fails, only the bus can prove a GPU gone: a driver that is being replaced proves nothing. */
function presence({ outcome, bus, unreachable, gpus }: GpuLook, present: GpuState[], known: KnownGpus): Observation[] {
  const listed = present.map(({ address }) => address);
  const lost = [...unreachable, ...gpus.filter(({ isLost }) => isLost).map(({ address }) => address)];
  const all = new Set([...listed, ...lost, ...Object.keys(known), ...(bus?.keys() ?? [])]);
  return [...all].flatMap((gpu): Observation[] => {
    const missing = (text: string, more?: Partial<Observation>): Observation[] => [
      { key: 'gpu_missing', gpu, bad: true, text, ...more },
    ];
    const use = bus?.get(gpu);
    if (lost.includes(gpu)) return missing('nvidia-smi cannot reach the GPU');
    if (listed.includes(gpu)) return [{ key: 'gpu_missing', gpu, bad: false, text: '' }];
    if (use === 'elsewhere') return [{ key: 'gpu_missing', gpu, bad: false, text: '', isUnseen: true }];
    if (use === 'unbound' && !known[gpu]) return [];
    if (!use && (bus || outcome === 'no-devices')) return missing('the GPU is no longer on the bus');
    if (outcome !== 'answered') return [];
    // One that was never listed may be hidden from the agent, or too old for the driver. No reboot mends that.
    return missing('nvidia-smi does not list the GPU', {
      reads: known[gpu] ? undefined : PERSON,
      lasting: use && RESET_MS,
    });
  });
}

function observeLinks(state: GpuState, all: GpuState[], links: Map<string, Links>, known: KnownGpus): Observation[] {
  const linksOf = ({ values }: GpuState): Links | undefined => links.get(values.uuid?.[0] ?? '');
  const { address: gpu, values } = state;
  const [own, memory] = [linksOf(state), known[gpu]];
  // MIG turns the links off.
  if (values.mig?.[0] === 'Enabled') return [{ key: 'nvlink_down', gpu, bad: false, text: '', isRelative: true }];
  if (!own || !memory) return [];
  // Cards differ in their bridges. Only on a baseboard must all have the same links.
  const isOnBoard = values.fabricState !== undefined || /SXM/.test(values.model?.[0] ?? '');
  const peers = all.filter((peer) => isOnBoard && peer.values.model?.[0] === values.model?.[0]);
  memory.links = Math.max(memory.links ?? 0, own.active);
  const due = Math.max(memory.links, ...peers.map((peer) => linksOf(peer)?.active ?? 0));
  const text = `${own.active} of ${Math.max(due, own.active + own.inactive)} NVLinks are up`;
  return [
    { key: 'nvlink_down', gpu, bad: own.active < due, text, isRelative: own.active === 0 || own.inactive > 0 },
    { key: 'nvlink_inactive', gpu, bad: own.inactive > 0 && own.active > 0 && own.active >= due, text },
  ];
}
