import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { Pod } from '../../core/kubernetes.js';
import type { CheckName } from '../../core/validation.js';
import type { Kube } from '../../platform/kube/api.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { nodePath, pathOf, podPath } from '../../platform/kube/paths.js';
import { DAEMON_SETS, NETWORK_POLICIES } from '../../validator/objects.js';
import { placeOn } from '../../validator/probe/participants.js';
import { listenerSet, PROBE_LABEL } from '../../validator/probe/pods.js';
import { EXPIRES_ANNOTATION } from '../../validator/probe/probe.js';
import { nodeFindings } from '../../validator/report.js';
import { validate } from '../../validator/validate.js';
import { ApiProxy } from '../support/api-proxy.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { addRestrictedNamespace, probeObjects, startValidate } from '../support/validator.js';
import { uniqueName } from '../support/workloads.js';

let rig: Rig;
let proxy: ApiProxy;
let kube: Kube;
let namespace: string;

beforeAll(async () => {
  rig = await startRig({}, { serve: false });
  proxy = await ApiProxy.start(rig.servers.kubeconfig, join(rig.dir, 'validator.kubeconfig'));
  kube = openKube(proxy.kubeconfig);
});
afterAll(async () => {
  kube.close();
  proxy.close();
  await rig.close();
});
beforeEach(async () => {
  await rig.kube.remove(nodePath());
  await addRestrictedNamespace(rig.kube, (namespace = uniqueName('probe')));
});

/** Adds nodes by name, each with its `network` knob. */
async function addNodes(networks: Record<string, string>) {
  await Promise.all(Object.entries(networks).map(([name, network]) => rig.addNode(name, { knobs: { network } })));
}

const WORKING = { a: 'working', b: 'working', c: 'working' };
const nothingLeft = () => expect.poll(() => probeObjects(rig.kube, namespace)).toEqual([]);
const addRule = (rule: Parameters<ApiProxy['addRule']>[0]) => onTestFinished(proxy.addRule(rule).remove);
const addPolicy = (spec: object) =>
  rig.kube.create(pathOf({ ...NETWORK_POLICIES, namespace }), { metadata: { name: 'theirs' }, spec });

async function run(check: CheckName, validation: object = {}, task?: string) {
  const settings = parseConfig({ validation }).validation;
  const [row] = (await validate({ kube, settings, namespace, task, signal: new AbortController().signal }, [check]))
    .checks;
  const nodes = Object.fromEntries([...nodeFindings(row)].map(([node, { result }]) => [node, result]));
  return { result: row.result, nodes, text: row.findings.map(({ message }) => message).join('\n') };
}

async function probe(settings: object = {}) {
  const outcome = await run('node_to_node', { probe: settings });
  await nothingLeft();
  return outcome;
}

const saying = (text: string) => expect.stringContaining(text);

describe('the node-to-node probe', () => {
  test('passes every node in service, in a namespace that denies all traffic, with the configured pods', async () => {
    await addNodes(WORKING);
    await rig.addNode('cordoned', { unschedulable: true, knobs: { network: 'broken' } });
    await addPolicy({ podSelector: {}, policyTypes: ['Ingress', 'Egress'] });
    let pods: Pod[] = [];
    addRule({
      method: 'DELETE',
      path: /daemonsets$/,
      before: async () => (pods = await rig.kube.list(podPath(namespace))),
    });

    const { result, nodes } = await probe({ image: 'mirror.example/busybox:1', pullSecrets: ['mirror'] });
    expect([result, nodes]).toEqual(['pass', { a: 'pass', b: 'pass', c: 'pass' }]);
    expect(pods.map(({ spec }) => spec.nodeName).sort()).toEqual(['a', 'a', 'b', 'b', 'c', 'c']);
    for (const { spec } of pods) {
      expect(spec).toMatchObject({
        containers: [{ image: 'mirror.example/busybox:1' }],
        imagePullSecrets: [{ name: 'mirror' }],
      });
    }
  });

  test('names the broken node and passes the others, in spite of passing API errors', async () => {
    await addNodes({ ...WORKING, d: 'broken' });
    addRule({
      method: 'GET',
      path: /pods$/,
      when: ({ query }) => /=/.test(query.get('labelSelector') ?? ''),
      status: 500,
      times: 2,
    });
    addRule({ method: 'DELETE', path: /daemonsets$/, status: 503, times: 1 });
    expect(await probe()).toEqual({
      result: 'fail',
      nodes: { a: 'pass', b: 'pass', c: 'pass', d: 'fail' },
      text: saying('can neither dial nor be dialled: d'),
    });
  });

  test('leaves out a tainted node and says so, unless its taint is tolerated', async () => {
    await addNodes({ a: 'working', b: 'working' });
    await rig.addNode('tainted', { taints: [{ key: 'team', value: 'x', effect: 'NoExecute' }] });
    const text = saying('left out for their taints (team:NoExecute): tainted');
    expect(await probe()).toEqual({ result: 'pass', nodes: { a: 'pass', b: 'pass' }, text });
    expect((await probe({ tolerations: [{ key: 'team', value: 'x' }] })).nodes).toHaveProperty('tainted', 'pass');
  });

  test('does not apply to a single node, and still sweeps what a killed run left', async () => {
    await addNodes({ a: 'working' });
    const leave = (name: string, id: string, expires: string) => {
      const labels = { [PROBE_LABEL]: id };
      const metadata = () => ({ name, labels, annotations: { [EXPIRES_ANNOTATION]: expires } });
      const owner = { settings: parseConfig({}).validation.probe, labels, metadata };
      return rig.kube.create(pathOf({ ...DAEMON_SETS, namespace }), listenerSet(owner, placeOn(['a'], undefined, [])));
    };
    await leave('lazaret-probe-killed', 'killed', '2020-01-01T00:00:00Z');
    await leave('lazaret-probe-live', 'live', '2999-01-01T00:00:00Z');
    await leave('not-ours', 'other', '2020-01-01T00:00:00Z');
    const left = async () =>
      (await probeObjects(rig.kube, namespace)).map((name) => name.split('-').slice(0, 3).join('-')).join();
    await expect.poll(() => rig.pods('a')).toHaveLength(3);

    expect((await run('node_to_node')).result).toBe('not-applicable');
    await expect.poll(left).toMatch(/^lazaret-probe-live,not-ours,lazaret-probe-live,not-ours-\w+$/);
    await rig.kube.remove(pathOf({ ...DAEMON_SETS, namespace }));
    await nothingLeft();
  });

  test('fails a pod that never gets an IP address, but not one whose image is slow to come', async () => {
    await addNodes({ ...WORKING, stuck: 'no-ip', slow: 'no-ip' });
    // The first look is held back until the kubelets have done all they will, so that a short timeout is safe.
    const settled = async () => {
      const pods = await until('five pods to have a status', async () => {
        const found = await rig.kube.list<Pod>(podPath(namespace));
        return found.filter(({ status }) => status && 'containerStatuses' in status).length === 5 && found;
      });
      const { name, uid } = pods.find(({ spec }) => spec.nodeName === 'slow')!.metadata;
      const event = {
        metadata: { name: 'pull' },
        reason: 'Pulling',
        involvedObject: { kind: 'Pod', namespace, name, uid },
      };
      await rig.kube.create(`/api/v1/namespaces/${namespace}/events`, event);
    };
    addRule({ method: 'POST', path: /daemonsets$/, after: settled });
    const { result, nodes, text } = await probe({ timeout: '500ms' });
    expect([result, nodes]).toEqual(['fail', { a: 'pass', b: 'pass', c: 'pass', stuck: 'fail' }]);
    expect(text).toContain('a pod gets no IP address on stuck');
    expect(text).toContain('slow: the image was not pulled in 500ms');
  });

  test('a listener that runs but is not Ready is not dialled', async () => {
    await addNodes(WORKING);
    const makeUnready = async () => {
      const pods = await until('three listeners to run', async () => {
        const found = await rig.kube.list<Pod>(podPath(namespace));
        return found.filter(({ status }) => status?.phase === 'Running').length === 3 && found;
      });
      const { name } = pods.find(({ spec }) => spec.nodeName === 'c')!.metadata;
      const status = { conditions: [{ type: 'Ready', status: 'False' }] };
      await rig.kube.patch(`${podPath(namespace, name)}/status`, { status });
    };
    addRule({ method: 'POST', path: /daemonsets$/, after: makeUnready });
    const { result, text } = await probe({ timeout: '500ms' });
    expect([result, text]).toEqual(['unknown', saying('c: the listener was not Ready in 500ms')]);
  });

  test('an image that cannot be pulled is unknown', async () => {
    await addNodes({ a: 'working', b: 'working', c: 'no-image' });
    const text = saying('c: the listener cannot start: ImagePullBackOff');
    expect(await probe()).toEqual({ result: 'unknown', nodes: { a: 'pass', b: 'pass' }, text });
  });

  test('a node that goes down in the middle is unknown', async () => {
    await addNodes({ ...WORKING, d: 'broken' });
    const isLastLook = async () => (await rig.pods('d')).some(({ status }) => status?.phase === 'Failed');
    addRule({
      method: 'GET',
      path: /nodes\/d$/,
      before: async () => (await isLastLook()) && rig.setCondition('d', 'Ready', false),
    });
    const { result, nodes } = await run('node_to_node');
    expect([result, nodes]).toEqual(['unknown', { a: 'pass', b: 'pass', c: 'pass' }]);
    await rig.setCondition('d', 'Ready', true);
    await nothingLeft();
  });

  test('a refusal by admission is unknown, in the words of the API server', async () => {
    await addNodes(WORKING);
    const limits = [{ type: 'Container', max: { memory: '1Mi' } }];
    await rig.kube.create(`/api/v1/namespaces/${namespace}/limitranges`, {
      metadata: { name: 'tiny' },
      spec: { limits },
    });
    expect(await probe()).toEqual({ result: 'unknown', nodes: {}, text: saying('maximum memory usage per Container') });
  });

  test.each([
    ['a refused DaemonSet', { method: 'POST', path: /daemonsets$/, status: 500 }],
    ['a lost reply', { method: 'POST', path: /daemonsets$/, dropReply: true }],
    ['refused dialers', { method: 'POST', path: /pods$/, when: ({ query }) => !query.has('dryRun'), status: 403 }],
    ['a forbidden look at the pods', { method: 'GET', path: /pods$/, status: 403 }],
  ])('%s is unknown, and leaves nothing behind', async (_title, rule) => {
    await addNodes(WORKING);
    addRule(rule);
    expect(await probe()).toMatchObject({ result: 'unknown', nodes: {} });
  });

  test('says what it could not remove, which the next try at the same task does', async () => {
    await addNodes(WORKING);
    addRule({ method: 'DELETE', path: /daemonsets$/, status: 403, times: 1 });
    expect(await run('node_to_node', {}, 'verify')).toMatchObject({
      result: 'pass',
      text: saying('daemonsets are left'),
    });
    expect(await probeObjects(rig.kube, namespace)).not.toEqual([]);
    await run('node_to_node', {}, 'verify');
    await nothingLeft();
  });

  test("a startup gate, or a look at a control plane's GPUs, leaves the other role's summary", async () => {
    const path = pathOf({ apiVersion: 'v1', plural: 'configmaps', namespace }, 'cluster-validator-summary');
    const roleAfter = async (configured: string, ...args: string[]) => {
      const env = { LAZARET_KUBERNETES_NAMESPACE: namespace, LAZARET_VALIDATION_ROLE: configured };
      await startValidate(['-c', rig.configFile, ...args], env);
      return JSON.parse((await rig.kube.get<{ data: Record<string, string> }>(path)).data['summary.json']).role;
    };
    expect(await roleAfter('compute-plane', '--startup-gate')).toBe('compute-plane');
    expect(await roleAfter('compute-plane', '--role', 'control-plane')).toBe('control-plane');
    expect(await roleAfter('compute-plane', '--role', 'compute-plane', '--startup-gate')).toBe('control-plane');
    expect(await roleAfter('control-plane', '--role', 'compute-plane')).toBe('control-plane');
  });

  test('cleans up when it is interrupted', async () => {
    await addNodes({ a: 'no-ip', b: 'no-ip' });
    const running = startValidate(['--role', 'Control-Plane', '-c', rig.configFile], {
      LAZARET_KUBERNETES_NAMESPACE: namespace,
    });
    await expect.poll(() => probeObjects(rig.kube, namespace)).toHaveLength(4);
    running.child.kill('SIGTERM');
    expect(await running).toEqual({ code: 1, stdout: '', stderr: 'lazaret: interrupted\n' });
    await nothingLeft();
  });
});

describe('the live test of network policies', () => {
  const open = { podSelector: {}, policyTypes: ['Ingress'], ingress: [{ from: [{ podSelector: {} }] }] };
  test.each([
    ['enforced', 'working', undefined, 'pass', 'all take effect'],
    [
      'enforced, under default deny',
      'working',
      { podSelector: {}, policyTypes: ['Ingress', 'Egress'] },
      'pass',
      'all take effect',
    ],
    ['ignored', 'no-policies', undefined, 'fail', 'ingress that no policy allows gets through\negress that no'],
    ['no baseline', 'broken', undefined, 'unknown', 'with everything allowed, the pods cannot connect'],
    ['opened by the namespace', 'working', open, 'unknown', 'allows what the test would deny'],
  ])('%s', async (_title, network, policy, result, text) => {
    await addNodes({ a: network, b: network });
    if (policy) await addPolicy(policy);
    const networkPolicies = { enforcement: { enabled: true } };
    expect(await run('netpol_enforcement', { networkPolicies })).toMatchObject({ result, text: saying(text) });
    await nothingLeft();
  });

  test('does not apply unless it is turned on', async () => {
    expect((await run('netpol_enforcement')).result).toBe('not-applicable');
  });
});
