import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { registerWebhooks, webhookAnswers } from '../../tools/sandbox/cluster/janitor/admission.js';
import { NAMESPACE } from '../../tools/sandbox/cluster/janitor/requests.js';
import type { Supervised } from '../../tools/sandbox/servers/index.js';
import type { JanitorMode } from '../support/neighbours/janitor-mode-cases.js';
import { until } from '../support/until.js';
import { startCloudProvider } from './cloud-provider.js';
import { programOf } from './folder.js';
import { WEBHOOK_URL, type Stage } from './stage.js';

/** The `app` of each service that a reset stops and waits for, by its Node label. */
const GPU_SERVICES = {
  'device-plugin': 'nvidia-device-plugin-daemonset',
  dcgm: 'nvidia-dcgm',
  'dcgm-exporter': 'nvidia-dcgm-exporter',
  'gpu-feature-discovery': 'gpu-feature-discovery',
};

/** NVSentinel's real janitor with its webhook, on the sandbox's cloud. */
export async function startJanitor(stage: Stage) {
  const { kube } = stage.rig;
  const cloud = await startCloudProvider(stage.rig);
  stage.onClose(cloud.close);
  let janitor: Supervised | undefined;

  async function restart(mode: JanitorMode) {
    await janitor?.kill();
    if (mode === 'down') return;
    const file = join(stage.dir, 'janitor.yaml');
    const config = {
      global: { manualMode: mode === 'manual', cspProviderHost: cloud.address, cspProviderInsecure: true },
      rebootNodeController: { enabled: mode !== 'disabled' },
      terminateNodeController: { enabled: true },
      gpuResetController: {
        enabled: true,
        serviceManager: { name: 'gpu-operator' },
        resetJob: { imageConfig: { image: 'simulated' } },
      },
    };
    await writeFile(file, stringify(config));
    janitor = await stage.run(programOf('janitor'), ['--config', file], { POD_NAMESPACE: NAMESPACE });
  }

  for (const name of [NAMESPACE, 'gpu-operator']) await kube.createOnce('/api/v1/namespaces', { metadata: { name } });
  await addGpuServices(kube);
  await restart('working');
  await registerWebhooks(kube, WEBHOOK_URL, stage.cert);
  return {
    async setMode(mode: JanitorMode) {
      await restart(mode);
      if (mode !== 'down') await until('the webhook', () => webhookAnswers(kube));
    },
  };
}

async function addGpuServices(kube: Kube) {
  for (const [service, app] of Object.entries(GPU_SERVICES)) {
    const labels = { app, 'app.kubernetes.io/managed-by': 'gpu-operator' };
    const pod = {
      nodeSelector: { [`nvidia.com/gpu.deploy.${service}`]: 'true' },
      tolerations: [{ operator: 'Exists' }],
      containers: [{ name: 'main', image: 'simulated' }],
    };
    await kube.create(pathOf({ apiVersion: 'apps/v1', plural: 'daemonsets', namespace: 'gpu-operator' }), {
      metadata: { name: app },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    });
  }
}
