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
  /** How many milliseconds a reboot takes, or `never`. Under 1000, the node stays Ready. Counted with `repair`. */
  'reboot-ms': '150',
  /** How many milliseconds pass between the signal for a reboot and its start. Counted with `repair`. */
  'reboot-delay-ms': '0',
  /** For how many milliseconds after a boot the monitor cannot reach DCGM, or `never` can. Counted with `repair`. */
  'driver-load-ms': '0',
  /** How many milliseconds a GPU reset's pod takes to stop once deleted, or `never`. Counted with `repair`. */
  'reset-stop-ms': '500',
  /** The pods of Lazaret's Jobs: `runs`, `no-image`, `no-command` (exit 127), or `killed` by the reboot they start. */
  'job-pod': 'runs',
  /** The webhook gateway: `working`; `pending`, `blocked` or `busy` until changed; `unfit`; or `unconfirmed`. */
  gateway: 'working',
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

/** Knobs on a Node that take one value. They set up a neighbour for this node alone, and can be changed at any time. */
const NODE_SETTINGS = {
  /** The janitor's cloud: `working`, `unavailable`, `poll-fails`, or `always-ready`, whether or not it has rebooted. */
  cloud: 'working',
  /** `working`, `manual` (its manual mode), `down`, `disabled`, or `excluded` (its config excludes the node). */
  janitor: 'working',
  /** A second request of one kind is `refused` at admission, or as newer janitors do, admitted and `ended`. */
  'janitor-duplicates': 'refused',
  /** After how many milliseconds the janitor gives up on a signal that it has sent, or `never`. */
  'janitor-timeout-ms': 'never',
  /** Self-node remediation: `working`, `disabled` (it has no config), or `incapable` (the node has no agent). */
  remediator: 'working',
  /** `0.12`, or `0.11`, which cordons, and uncordons when its object is deleted. */
  'remediator-version': '0.12',
  /** After how many milliseconds it takes the node for rebooted, or `never`. */
  'remediator-timer-ms': '500',
  /** `false` for a lifecycle-manager that is set to leave the cordon. */
  'validation-uncordons': 'true',
  /** `true` for gpu-operator's driver-manager where automatic driver upgrades are off. */
  'uncordon-on-boot': 'false',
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

export type CountedKnob = keyof typeof NODE_DEFAULTS;
export type NodeSetting = keyof typeof NODE_SETTINGS;
export type NodeKnob = CountedKnob | NodeSetting;
export type PodKnob = keyof typeof POD_DEFAULTS;
export type PodKnobs = Record<PodKnob, string>;
/** Values to set. `null` restores the default. */
export type Knobs<Name extends string> = Partial<Record<Name, string | number | boolean | null>>;

/** The entry that applies to a node's request number `turn`, counted from 0. */
export function nodeKnob(node: KubeObject, name: CountedKnob, turn: number): string {
  const entries = (node.metadata.annotations?.[PREFIX + name] ?? NODE_DEFAULTS[name]).split(',');
  return entries[Math.min(turn, entries.length - 1)]?.trim() || NODE_DEFAULTS[name];
}

export function nodeSetting(node: KubeObject | undefined, name: NodeSetting): string {
  return node?.metadata.annotations?.[PREFIX + name] ?? NODE_SETTINGS[name];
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
