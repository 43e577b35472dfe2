import type { KubeObject, StringMap } from '../../../core/kubernetes.js';

// A knob is an annotation `sandbox.lazaret.dev/<name>`, so any process can turn it, kubectl included.

const PREFIX = 'sandbox.lazaret.dev/';

/**
 * Knobs on a Node, with their defaults. Each takes a comma list such as `fail,succeed`: one entry per request, counted
 * from the node's first, with the last entry repeating. A request that hangs goes on when its entry is changed.
 */
const NODE_DEFAULTS = {
  /** Every kind of repair: `succeed`, `fail`, `hang`, or `pretend` (reports success and does nothing). */
  repair: 'succeed',
  /** For how many milliseconds a reboot keeps the node not Ready, or `never` to come back. Counted with `repair`. */
  'reboot-ms': '150',
  /** What the monitor reports after a reboot or GPU reset: `healthy`, `faulty` or `silent`. Counted with `repair`. */
  'after-repair': 'healthy',
  /** ValidationRequests and verification Jobs: `succeed`, `fail` or `hang`. */
  verify: 'succeed',
  /** Log-collection Jobs: `succeed`, `fail` or `hang`. */
  'collect-logs': 'succeed',
  /** DrainRequests: `succeed`, `fail` or `hang`. */
  'external-drain': 'succeed',
  /** The validator's pods: `working`, `broken`, `no-ip`, `no-image` or `no-policies`. Counted with `repair`. */
  network: 'working',
};

/** Knobs on a Pod, with their defaults. Changing one starts the pod's timers again. */
const POD_DEFAULTS = {
  /** `false` for a pod that runs but is never Ready. */
  ready: 'true',
  /** After how many milliseconds the pod ends by itself, or `never`. */
  'run-for': 'never',
  /** The phase it then ends in: `Succeeded` or `Failed`. */
  'ends-as': 'Succeeded',
  /** How many milliseconds a graceful deletion takes, or `never`. */
  'terminate-ms': '0',
  /** `false` to leave a GPU pod without the annotation that lists its devices. */
  devices: 'true',
};

export type NodeKnob = keyof typeof NODE_DEFAULTS;
export type PodKnob = keyof typeof POD_DEFAULTS;
export type PodKnobs = Record<PodKnob, string>;
/** Values to set. `null` restores the default. */
export type Knobs<Name extends string> = Partial<Record<Name, string | number | boolean | null>>;

/** The entry that applies to a node's request number `turn`, counted from 0. */
export function nodeKnob(node: KubeObject, name: NodeKnob, turn: number): string {
  const entries = (node.metadata.annotations?.[PREFIX + name] ?? NODE_DEFAULTS[name]).split(',');
  return entries[Math.min(turn, entries.length - 1)]?.trim() || NODE_DEFAULTS[name];
}

export function podKnobs(pod: KubeObject): PodKnobs {
  const annotations: StringMap = pod.metadata.annotations ?? {};
  const entries = Object.entries(POD_DEFAULTS).map(([name, value]) => [name, annotations[PREFIX + name] ?? value]);
  return Object.fromEntries(entries) as PodKnobs;
}

/** `never`, or anything else that is not a number, is Infinity. */
export function milliseconds(value: string): number {
  return /^\d+$/.test(value) ? Number(value) : Infinity;
}

/** The annotations for a new object, or for a merge patch. */
export function knobAnnotations(knobs: Knobs<NodeKnob | PodKnob> = {}): Record<string, string | null> {
  const given = Object.entries(knobs).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [PREFIX + name, value === null ? null : String(value)]));
}
