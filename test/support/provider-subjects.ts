import { BUILT_IN_ACTIONS } from '../../config/sections/built-in-actions.js';
import { pathOf } from '../../platform/kube/paths.js';
import { addNodeClaim, KINDS, type Gateway, type Knobs, type NodeKnob } from '../../tools/sandbox/cluster/index.js';
import type { ProxyCall, ProxyRule } from './api-proxy.js';
import { requestByHand } from './neighbours/janitor-requests.js';
import { UNDER_WAY } from './neighbours/remediator-cases.js';
import { ANY_JOB } from './repairs.js';
import type { Rig } from './rig.js';

export type State = 'not-begun' | 'refused' | 'busy' | 'unfit' | 'failed' | 'unconfirmed';

/** How to get a provider's request into a state. */
export interface Cause {
  /** The contract test takes them back to end the state. */
  knobs?: Knobs<NodeKnob>;
  /** Does what knobs cannot, and returns how to undo it. */
  arrange?: (node: string) => Promise<() => Promise<unknown>>;
  /** Laid over the action. */
  settings?: object;
  /** The GPU that the fault names. */
  gpuUuid?: string;
  /** The provider's own reason, which Lazaret must pass on. */
  says: string;
}

/** All that the contract test needs to know of a provider. */
export interface Subject {
  /** The action, as written in a config. */
  action: () => object;
  /** How an episode ends when the repair works. */
  outcome: 'released' | 'node-gone';
  /** With these a request begins, and neither ends nor shows on the machine. */
  underWay: Knobs<NodeKnob>;
  /** Only the states that this provider can report. */
  states: Partial<Record<State, Cause>>;
  /** How many requests for the node the other side has taken. */
  taken: (node: string) => number;
  loseNextReply: (node: string) => void;
  /** Requests for the node vanish on the way, until the returned function is called. */
  swallowRequests: (node: string) => () => void;
  /** Unset where the request is itself a deletion. */
  deleteByHand?: (node: string, name: string) => unknown;
}

export const GATEWAY_SECRET = `whsec_${Buffer.from('known to both ends').toString('base64')}`;
export const REMEDIATION_TEMPLATE = { ...KINDS.SelfNodeRemediationTemplate, namespace: 'default' };
const REMEDIATIONS = { ...KINDS.SelfNodeRemediation, namespace: 'default' };
export const JOBS = { apiVersion: 'batch/v1', plural: 'jobs', namespace: 'default' };

/** The getters let the subjects be listed before the rig is up. */
export function providerSubjects(rig: () => Rig, gateway: () => Gateway): Record<string, Subject> {
  const rebooting = { outcome: 'released', underWay: UNDER_WAY } as const;

  const rebootLater = async (node: string) => async () => {
    rig().cloud.signal('reboot', await rig().setKnobs(node, { repair: null }));
  };

  function requestedBy(method: string, path: RegExp) {
    const isFor = (node: string) => (call: ProxyCall) => (call.path + JSON.stringify(call.body)).includes(node);
    const intercept = (node: string, rule: Partial<ProxyRule>) =>
      rig().proxy.addRule({ method, path, when: isFor(node), ...rule });
    return {
      taken: (node: string) =>
        rig()
          .proxy.callsTo(method, path)
          .filter(isFor(node))
          .filter(({ status = 500 }) => status < 300).length,
      loseNextReply: (node: string) => void intercept(node, { dropReply: true, times: 1 }),
      swallowRequests: (node: string) => intercept(node, { before: () => new Promise(() => undefined) }).remove,
    };
  }

  return {
    resource: {
      ...rebooting,
      ...requestedBy('POST', /rebootnodes$/),
      action: () => BUILT_IN_ACTIONS.reboot,
      states: {
        'not-begun': { knobs: { janitor: 'manual' }, says: 'manual mode' },
        refused: { knobs: { repair: 'fail' }, says: 'the cloud refused to reboot' },
        busy: {
          knobs: { janitor: 'manual' },
          async arrange(node) {
            const theirs = await requestByHand(rig(), 'RebootNode', { nodeName: node });
            return () => rig().kube.remove(pathOf(KINDS.RebootNode, theirs));
          },
          says: 'already has an active reboot',
        },
        unfit: { settings: BUILT_IN_ACTIONS['gpu-reset'], gpuUuid: 'GPU-123', says: 'Invalid value: "GPU-123"' },
        failed: { settings: BUILT_IN_ACTIONS['gpu-reset'], knobs: { repair: 'fail' }, says: 'ResetJobFailed' },
        unconfirmed: { knobs: { ...UNDER_WAY, cloud: 'poll-fails' }, says: 'the rate limit is exceeded' },
      },
      deleteByHand: (_node, name) => rig().kube.remove(pathOf(KINDS.RebootNode, name)),
    },
    template: {
      ...rebooting,
      ...requestedBy('POST', /selfnoderemediations$/),
      action: () => ({
        provider: 'template',
        templateRef: { apiVersion: REMEDIATION_TEMPLATE.apiVersion, kind: REMEDIATION_TEMPLATE.kind, name: 'fence' },
      }),
      // Self-node remediation never fails. test/peers has a fence agent that does.
      states: {
        'not-begun': { knobs: { remediator: 'disabled' }, says: 'Disabled is True' },
        busy: {
          knobs: { remediator: 'disabled' },
          async arrange(node) {
            const { apiVersion, kind } = REMEDIATIONS;
            await rig().kube.create(pathOf(REMEDIATIONS), { apiVersion, kind, metadata: { name: node } });
            return () => rig().kube.remove(pathOf(REMEDIATIONS, node));
          },
          says: 'someone else already has a SelfNodeRemediation',
        },
        unconfirmed: { knobs: { 'reboot-delay-ms': 'never' }, says: 'a new boot ID' },
      },
      async deleteByHand(node) {
        await rig().kube.remove(pathOf(REMEDIATIONS, node));
        await rig().setKnobs(node, { 'remediator-timer-ms': 0 });
      },
    },
    job: {
      ...rebooting,
      ...requestedBy('POST', /jobs$/),
      action: () => ({ provider: 'job', effect: 'reboot', template: ANY_JOB }),
      states: {
        'not-begun': { knobs: { 'job-pod': 'no-image' }, says: 'its pod cannot start' },
        failed: { settings: { effect: 'other' }, knobs: { 'job-pod': 'no-command' }, says: '127' },
        unconfirmed: { knobs: { repair: 'pretend' }, arrange: rebootLater, says: 'a new boot ID' },
      },
      deleteByHand: (_node, name) => rig().kube.remove(pathOf(JOBS, name), { propagationPolicy: 'Background' }),
    },
    webhook: {
      ...rebooting,
      action: () => ({ provider: 'webhook', effect: 'reboot', url: gateway().url, secretEnv: 'GATEWAY_SECRET' }),
      states: {
        'not-begun': { knobs: { gateway: 'blocked' }, says: 'the BMC refuses the password' },
        busy: { knobs: { gateway: 'busy' }, says: 'a firmware update is running' },
        unfit: { knobs: { gateway: 'unfit' }, says: 'the machine has no BMC' },
        failed: { knobs: { repair: 'fail' }, says: 'the reboot failed' },
        unconfirmed: { knobs: { ...UNDER_WAY, gateway: 'unconfirmed' }, says: 'the BMC stopped answering' },
      },
      taken: (node) => gateway().requests.filter((request) => request.node === node).length,
      loseNextReply: (node) => gateway().loseNextReply(node),
      swallowRequests(node) {
        gateway().unheard.add(node);
        return () => gateway().unheard.delete(node);
      },
      deleteByHand: (_node, name) => gateway().forget(name),
    },
    karpenter: {
      ...requestedBy('DELETE', /nodeclaims\//),
      action: () => ({ provider: 'karpenter' }),
      outcome: 'node-gone',
      underWay: { repair: 'hang' },
      // A NodeClaim cannot report a failure, so the only one there is comes before the deletion.
      states: {
        refused: {
          async arrange(node) {
            const twin = pathOf(KINDS.NodeClaim, `${node}-twin`);
            await addNodeClaim(rig().kube, `${node}-twin`, await rig().node(node));
            return () => rig().kube.patch(`${twin}/status`, { status: { providerID: null } });
          },
          says: '2 NodeClaims have',
        },
      },
    },
  };
}
