import type { KubeObject } from '../../core/kubernetes.js';
import type { Check } from '../check.js';
import { fail, pass, some } from '../finding.js';
import { nameOf } from '../objects.js';

const DEFAULT = 'storageclass.kubernetes.io/is-default-class';
const BETA_DEFAULT = 'storageclass.beta.kubernetes.io/is-default-class';

export const defaultStorageClass: Check = {
  role: 'control-plane',
  critical: true,
  async inspect({ cluster }) {
    const classes = await cluster.list<KubeObject>({ apiVersion: 'storage.k8s.io/v1', plural: 'storageclasses' });
    const defaults = classes.filter(({ metadata }) =>
      [DEFAULT, BETA_DEFAULT].some((key) => metadata.annotations?.[key] === 'true'),
    );
    if (defaults.length > 0) return pass(`the default is ${some(defaults.map(nameOf))}`);
    return fail('no StorageClass is the default', `kubectl annotate storageclass NAME ${DEFAULT}=true`);
  },
};
