import type { Check } from '../check.js';
import { fail, pass } from '../finding.js';
import { isServing, PODS, type FullPod } from '../objects.js';

export const gpuOperator: Check = {
  role: 'compute-plane',
  critical: false,
  async inspect({ cluster, settings: { gpuOperatorNamespace: namespace } }) {
    const inNamespace = await cluster.list<FullPod>({ ...PODS, namespace });
    const pods =
      inNamespace.length > 0 ? inNamespace : await cluster.list<FullPod>(PODS, { labelSelector: 'app=gpu-operator' });
    const home = pods[0]?.metadata.namespace;
    if (!home) {
      return fail(
        `there are no pods in ${namespace}, and none labelled app=gpu-operator`,
        'install the GPU operator, or add gpu_operator to validation.skip',
      );
    }
    if (pods.some(isServing)) return pass(`it runs in ${home}`);
    return fail(`none of its pods in ${home} is Ready`, `kubectl -n ${home} describe pods shows why`);
  },
};
