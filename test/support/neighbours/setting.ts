/** What the cases in this folder share. They run beside the stand-ins in `npm test`, and beside the real programs in test/peers. */
import { BUILT_IN_ACTIONS } from '../../../config/sections/built-in-actions.js';
import { deadlineOf } from '../../../core/repair/request.js';
import { healthyFor, type Knobs, type NodeKnob, type SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { actedOn } from '../quarantine.js';
import { faultFor, requestsIn, UNLIMITED } from '../repairs.js';
import type { Rig } from '../rig.js';
import { until } from '../until.js';
import { uniqueName } from '../workloads.js';

/** For a case that only waits for the timeout. */
export const BRIEF = '5s';
/** For a case that must get something done before it. */
export const SHORT = '15s';

const { reboot, replace, 'gpu-reset': reset } = BUILT_IN_ACTIONS;

/** Each action has a ladder of its name, which goes on to a replacement, and a ladder `only-…`, which does not. */
export function configWith(actions: Record<string, object>, settings: object = {}) {
  const ladders = Object.keys(actions).flatMap((name) => [
    [name, [name, 'replace']],
    [`only-${name}`, [name]],
  ]);
  const remediation = {
    actions,
    ladders: { ...Object.fromEntries(ladders), COMPONENT_RESET: ['gpu-reset', 'reboot', 'replace'] },
    backoff: '0s',
  };
  return { ...UNLIMITED, remediation, recovery: { grace: '1s' }, ...settings };
}

export const JANITOR_ACTIONS = {
  reboot,
  replace,
  'gpu-reset': reset,
  'brief-reboot': { ...reboot, timeout: BRIEF },
  'brief-replace': { ...replace, timeout: BRIEF },
  'short-reboot': { ...reboot, timeout: SHORT },
  'short-reset': { ...reset, timeout: SHORT },
  misspelt: {
    ...reset,
    template: { ...reset.template, spec: { nodeName: '{{ node }}', selector: { UUIDs: '{{ gpuUuids }}' } } },
  },
};

export async function newNode(rig: Rig, knobs: Knobs<NodeKnob> = {}) {
  return (await rig.addNode(uniqueName('node'), { knobs })).metadata.name;
}

/** A new node with a fault that asks for this ladder. */
export async function faultyNode(rig: Rig, ladder: string, knobs: Knobs<NodeKnob> = {}) {
  const node = await newNode(rig, knobs);
  const fault = faultFor(node, ladder);
  await rig.send(fault);
  return { node, fault };
}

/** Clears the fault, and returns the node's status once that has been acted on. */
export async function clear(rig: Rig, fault: SandboxEvent) {
  await rig.send(healthyFor(fault));
  return actedOn(rig, fault.nodeName);
}

/** Returns the node's status once the timeout of its last request has passed and been acted on. */
export async function outlastTimeout(rig: Rig, node: string) {
  await until('the timeout', async () => Date.now() > deadlineOf((await requestsIn(rig, node)).at(-1)!));
  return actedOn(rig, node);
}

/** Waits until the status mentions `text`, in whichever phase. */
export async function waitsFor(rig: Rig, node: string, text: string) {
  let last = '';
  const mentions = async () => (last = (await rig.status(node)).waitingFor).includes(text);
  await until(`${node} to wait for ${text}`, mentions).catch((error) => {
    throw new Error(`${error.message}; it waits for ${last}`);
  });
}

export async function isCordoned(rig: Rig, node: string) {
  return (await rig.node(node)).spec.unschedulable === true;
}

export function uncordon(rig: Rig, node: string) {
  return rig.patchNode(node, { spec: { unschedulable: null } });
}
