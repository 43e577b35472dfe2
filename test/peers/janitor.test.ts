import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll } from 'vitest';
import { stringify } from 'yaml';
import { pathOf } from '../../platform/kube/paths.js';
import { registerWebhooks, webhookAnswers } from '../../tools/sandbox/cluster/janitor/admission.js';
import { NAMESPACE } from '../../tools/sandbox/cluster/janitor/requests.js';
import type { Supervised } from '../../tools/sandbox/servers/index.js';
import { gpuResetCases } from '../support/neighbours/gpu-reset-cases.js';
import { janitorCases } from '../support/neighbours/janitor-cases.js';
import { janitorModeCases, type JanitorMode } from '../support/neighbours/janitor-mode-cases.js';
import { configWith, JANITOR_ACTIONS } from '../support/neighbours/setting.js';
import { until } from '../support/until.js';
import { startCloudProvider } from './cloud-provider.js';
import { programOf } from './folder.js';
import { startStage, WEBHOOK_URL, type Stage } from './stage.js';

/** The `app` of each service that a reset stops and waits for, by its Node label. */
const GPU_SERVICES = {
  'device-plugin': 'nvidia-device-plugin-daemonset',
  dcgm: 'nvidia-dcgm',
  'dcgm-exporter': 'nvidia-dcgm-exporter',
  'gpu-feature-discovery': 'gpu-feature-discovery',
};

let stage: Stage;
let cloudAddress: string;
let janitor: Supervised | undefined;

beforeAll(async () => {
  stage = await startStage('janitor', configWith(JANITOR_ACTIONS), { without: ['janitor'] });
  const { kube } = stage.rig;
  const cloud = await startCloudProvider(stage.rig);
  stage.onClose(cloud.close);
  cloudAddress = cloud.address;
  for (const name of [NAMESPACE, 'gpu-operator']) await kube.createOnce('/api/v1/namespaces', { metadata: { name } });
  await addGpuServices();
  await restart('working');
  await registerWebhooks(kube, WEBHOOK_URL, stage.cert);
});

janitorCases(() => stage.rig);
gpuResetCases(() => stage.rig);
janitorModeCases(() => stage.rig, {
  hasModePerNode: false,
  async setMode(mode) {
    await restart(mode);
    if (mode !== 'down') await until('the webhook', () => webhookAnswers(stage.rig.kube));
  },
});

async function restart(mode: JanitorMode) {
  await janitor?.kill();
  if (mode === 'down') return;
  const file = join(stage.dir, 'janitor.yaml');
  const config = {
    global: { manualMode: mode === 'manual', cspProviderHost: cloudAddress, cspProviderInsecure: true },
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

async function addGpuServices() {
  for (const [service, app] of Object.entries(GPU_SERVICES)) {
    const labels = { app, 'app.kubernetes.io/managed-by': 'gpu-operator' };
    const pod = {
      nodeSelector: { [`nvidia.com/gpu.deploy.${service}`]: 'true' },
      tolerations: [{ operator: 'Exists' }],
      containers: [{ name: 'main', image: 'simulated' }],
    };
    await stage.rig.kube.create(pathOf({ apiVersion: 'apps/v1', plural: 'daemonsets', namespace: 'gpu-operator' }), {
      metadata: { name: app },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    });
  }
}
