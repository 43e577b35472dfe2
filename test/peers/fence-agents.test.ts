import { beforeAll, describe, test } from 'vitest';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import {
  addTemplate,
  isFenced,
  remediationOf,
  remediatorActions,
  remediatorCases,
  type Remediator,
} from '../support/neighbours/remediator-cases.js';
import { configWith, faultyNode, outlastTimeout } from '../support/neighbours/setting.js';
import { requestLines } from '../support/repairs.js';
import { until } from '../support/until.js';
import { FENCE_AGENT, startFenceAgent } from './fence-agent.js';
import { programOf } from './folder.js';
import { startStage, WEBHOOK_URL, type Stage } from './stage.js';

const GROUP = 'fence-agents-remediation.medik8s.io';
const KIND = 'FenceAgentsRemediation';
const DOWN_FOR_LONG = { type: 'Ready', status: 'Unknown', lastTransitionTime: '2020-01-01T00:00:00Z' };

const fencing = (action: string, settings: object = {}): Remediator => ({
  apiVersion: `${GROUP}/v1alpha1`,
  kind: KIND,
  spec: {
    agent: FENCE_AGENT,
    sharedparameters: { '--plug': '{{.NodeName}}', '--action': action },
    retrycount: 1,
    timeout: '10m',
    ...settings,
  },
});
const TEMPLATES = { fence: fencing('reboot'), off: fencing('off'), impatient: fencing('reboot', { timeout: '15s' }) };

/** It takes only agents from /usr/sbin. In a mount namespace of its own, that holds ours and no real one. */
const WITH_ONLY_OUR_AGENT = ['--mount', 'sh', '-c', 'mount --bind "$1" /usr/sbin && PATH=/usr/sbin exec "$2"', 'sh'];

let stage: Stage;
beforeAll(async () => {
  const actions = Object.assign({}, ...Object.entries(TEMPLATES).map(([name, one]) => remediatorActions(one, name)));
  const rbac = { templates: [{ apiGroup: GROUP, remediation: KIND.toLowerCase() }] };
  stage = await startStage('fence-agents-remediation', configWith(actions), { rbac });
  const agent = await startFenceAgent(stage.rig, stage.dir);
  stage.onClose(agent.close);
  const args = [...WITH_ONLY_OUR_AGENT, agent.folder, programOf('fence-agents-remediation')];
  await stage.run('unshare', args, { DEPLOYMENT_NAMESPACE: 'default' });
  await registerWebhooks();
  for (const [name, template] of Object.entries(TEMPLATES)) await addTemplate(stage.rig, template, name);
});

remediatorCases(() => stage.rig, TEMPLATES.fence);

describe.concurrent('a fence agent', () => {
  test('that fails earns no replacement, and its taint goes', async ({ expect }) => {
    const { rig } = stage;
    const { node } = await faultyNode(rig, 'fence', { repair: 'fail' });
    const { waitingFor } = await rig.reaches(node, 'needs-attention', 'nothing proves the machine at fault');
    expect(waitingFor).toContain('FenceAgentFailed');
    expect(await requestLines(rig, node)).toEqual(['fence failed']);
    expect([await remediationOf(rig, TEMPLATES.fence, node), await isFenced(rig, node)]).toEqual([undefined, false]);
  });

  test('that is stopped at its own timeout may have reached the machine, so the boot ID decides', async ({
    expect,
  }) => {
    const { rig } = stage;
    const { node } = await faultyNode(rig, 'impatient', { repair: 'hang' });
    await rig.reaches(node, 'remediating', 'a new boot ID');
    await rig.setKnobs(node, { repair: 'succeed' });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['impatient succeeded']);
  });

  test('that only powers the machine off needs a person, and its being down proves nothing', async ({ expect }) => {
    const { rig } = stage;
    const { node } = await faultyNode(rig, 'short-off');
    await rig.reaches(node, 'needs-attention', 'has powered the machine off');
    await rig.kube.patchByKey(`${nodePath(node)}/status`, { status: { conditions: [DOWN_FOR_LONG] } });
    expect((await outlastTimeout(rig, node)).waitingFor).toContain('has powered the machine off');
    expect(await requestLines(rig, node)).toHaveLength(1);
  });
});

async function registerWebhooks() {
  const { rig, cert } = stage;
  for (const [verb, plural] of [
    ['mutate', 'mutatingwebhookconfigurations'],
    ['validate', 'validatingwebhookconfigurations'],
  ] as const) {
    const webhooks = [KIND, `${KIND}Template`].map((kind) => ({
      name: `${kind.toLowerCase()}.${GROUP}`,
      clientConfig: {
        url: `${WEBHOOK_URL}/${verb}-${GROUP.replaceAll('.', '-')}-v1alpha1-${kind.toLowerCase()}`,
        caBundle: btoa(cert),
      },
      rules: [
        {
          apiGroups: [GROUP],
          apiVersions: ['*'],
          resources: [`${kind.toLowerCase()}s`],
          operations: ['CREATE', 'UPDATE'],
        },
      ],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    }));
    await rig.kube.create(pathOf({ apiVersion: 'admissionregistration.k8s.io/v1', plural }), {
      metadata: { name: GROUP },
      webhooks,
    });
  }
  const probe = { ...fencing('reboot', { agent: 'fence_absent' }), metadata: { name: 'probe' } };
  const path = pathOf({ apiVersion: probe.apiVersion, plural: `${KIND.toLowerCase()}s`, namespace: 'default' });
  await until('the webhook to refuse an unknown agent', () =>
    rig.kube.create(path, probe, { query: { dryRun: 'All' } }).then(
      () => false,
      ({ message }) => message.includes('unsupported fence agent'),
    ),
  );
}
