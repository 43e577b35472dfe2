/** Repairs by NVSentinel's janitor, as they would be written in a config file. */

const apiVersion = 'janitor.dgxc.nvidia.com/v1alpha1';
const nodeName = '{{ node }}';

export const BUILT_IN_ACTIONS = {
  reboot: {
    provider: 'resource',
    effect: 'reboot',
    template: { apiVersion, kind: 'RebootNode', spec: { nodeName, force: false } },
    success: [{ condition: 'NodeReady' }],
    failure: [{ condition: 'NodeReady', status: 'False' }],
  },
  'gpu-reset': {
    provider: 'resource',
    effect: 'gpu-reset',
    template: { apiVersion, kind: 'GPUReset', spec: { nodeName, selector: { uuids: '{{ gpuUuids }}' } } },
    // Not the condition Complete, which is also True after a failure.
    success: [{ condition: 'Succeeded' }, { phase: 'Succeeded' }],
    failure: [{ phase: 'Failed' }],
  },
  replace: {
    provider: 'resource',
    effect: 'replace',
    template: { apiVersion, kind: 'TerminateNode', spec: { nodeName, force: false } },
    success: [{ condition: 'NodeTerminated' }],
    failure: [{ condition: 'NodeTerminated', status: 'False' }],
  },
};

export const BUILT_IN_LADDERS = {
  COMPONENT_RESET: ['reboot', 'reboot'],
  RESTART_VM: ['reboot', 'reboot'],
  RESTART_BM: ['reboot', 'reboot'],
};
