import { pathOf } from '../../platform/kube/paths.js';
import { addNodeClaim, KINDS, type Gateway } from '../../tools/sandbox/cluster/index.js';
import type { ProxyCall, ProxyRule } from './api-proxy.js';
import { ANY_JOB } from './repairs.js';
import type { Rig } from './rig.js';

/** All that the contract test needs to know of a provider. */
export interface Subject {
  /** The action, as written in a config. */
  action: () => object;
  /** How an episode ends when the repair works. */
  outcome: 'released' | 'node-gone';
  /** Whether a request can be taken back. */
  cancellable: boolean;
  makeFail: (node: string) => Promise<unknown>;
  /** What the status then says. */
  failure: string;
  /** How many requests for the node the other side has taken. */
  taken: (node: string) => number;
  loseNextReply: (node: string) => void;
  /** Requests for the node vanish on the way, until the returned function is called. */
  swallowRequests: (node: string) => () => void;
  deleteByHand: (node: string, name: string) => unknown;
}

export const GATEWAY_SECRET = `whsec_${Buffer.from('known to both ends').toString('base64')}`;
export const REMEDIATION_TEMPLATE = { ...KINDS.SelfNodeRemediationTemplate, namespace: 'default' };
export const REMEDIATIONS = { ...KINDS.SelfNodeRemediation, namespace: 'default' };
export const JOBS = { apiVersion: 'batch/v1', plural: 'jobs', namespace: 'default' };

/** The getters let the subjects be listed before the rig is up. */
export function providerSubjects(rig: () => Rig, gateway: () => Gateway): Record<string, Subject> {
  const rebooting = {
    outcome: 'released',
    cancellable: true,
    makeFail: (node: string) => rig().setKnobs(node, { repair: 'fail' }),
  } as const;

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
      action: () => ({
        effect: 'reboot',
        template: { apiVersion: KINDS.RebootNode.apiVersion, kind: 'RebootNode', spec: { nodeName: '{{ node }}' } },
        success: [{ condition: 'NodeReady' }],
        failure: [{ condition: 'NodeReady', status: 'False' }],
      }),
      failure: 'NodeReady is False',
      deleteByHand: (_node, name) => rig().kube.remove(pathOf(KINDS.RebootNode, name)),
    },
    template: {
      ...rebooting,
      ...requestedBy('POST', /selfnoderemediations$/),
      action: () => ({
        provider: 'template',
        templateRef: { apiVersion: REMEDIATION_TEMPLATE.apiVersion, kind: REMEDIATION_TEMPLATE.kind, name: 'fence' },
      }),
      failure: 'Succeeded is False',
      deleteByHand: (node) => rig().kube.remove(pathOf(REMEDIATIONS, node)),
    },
    job: {
      ...rebooting,
      ...requestedBy('POST', /jobs$/),
      action: () => ({ provider: 'job', template: ANY_JOB }),
      failure: 'BackoffLimitExceeded',
      deleteByHand: (_node, name) => rig().kube.remove(pathOf(JOBS, name), { propagationPolicy: 'Background' }),
    },
    webhook: {
      ...rebooting,
      action: () => ({ provider: 'webhook', effect: 'reboot', url: gateway().url, secretEnv: 'GATEWAY_SECRET' }),
      failure: 'the reboot failed',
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
      cancellable: false,
      // A NodeClaim cannot report a failure, so the only one there is comes before the deletion.
      makeFail: async (node) => addNodeClaim(rig().kube, `${node}-twin`, await rig().node(node)),
      failure: '2 NodeClaims have',
      deleteByHand: (node) => rig().kube.patch(pathOf(KINDS.NodeClaim, node), { metadata: { finalizers: null } }),
    },
  };
}
