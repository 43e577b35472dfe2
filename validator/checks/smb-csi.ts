import type { Check } from '../check.js';
import { fail, pass, warn } from '../finding.js';
import { DEPLOYMENTS, type Deployment } from '../objects.js';

const DRIVER = 'smb.csi.k8s.io';
const OLDEST = '1.16.0';

export const smbCsi: Check = {
  role: 'compute-plane',
  critical: false,
  async inspect({ cluster }) {
    if (!(await cluster.find({ apiVersion: 'storage.k8s.io/v1', plural: 'csidrivers' }, DRIVER))) {
      return fail(`there is no driver ${DRIVER}`, 'install csi-driver-smb, or add smb_csi to validation.skip');
    }
    const controllers = await cluster.list<Deployment>(DEPLOYMENTS, {
      fieldSelector: 'metadata.name=csi-smb-controller',
    });
    const version = controllers
      .flatMap(({ spec }) => spec.template.spec.containers)
      .map(({ image = '' }) => /smb[^/:]*:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1])
      .find(Boolean);
    if (!version)
      return warn(`${DRIVER} is there, but its image names no version`, `see that it is ${OLDEST} or newer`);
    if (version.localeCompare(OLDEST, 'en', { numeric: true }) >= 0) return pass(`${DRIVER} is at ${version}`);
    return fail(`${DRIVER} is at ${version}`, `upgrade it to ${OLDEST} or newer`);
  },
};
