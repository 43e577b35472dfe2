import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Timestamp } from 'mongodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import type { Node } from '../../core/kubernetes.js';
import { pathOf } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor, KINDS, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { laneServers } from '../support/lanes.js';
import { startTheirDatabase, theirQuarantine, theirRepairNote, type TheirDatabase } from '../support/nvsentinel.js';
import { startRig, type Rig } from '../support/rig.js';

const THEIR_VALUES = `
global:
  faultQuarantine: { enabled: true }
  nodeDrainer: { enabled: true }
  faultRemediation: { enabled: true }
fault-quarantine:
  circuitBreaker: { enabled: false }
node-drainer:
  userNamespaces: [{ name: '*', mode: Immediate }]
`;
const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments', namespace: 'default' };
const THEIR_REBOOT = 'maintenance-rebooting-6761f0a2';

let rig: Rig;
let theirs: TheirDatabase;
let imported: Record<string, object>;

const marksOn = ({ metadata: { labels, annotations = {} }, spec }: Node) => ({
  labels,
  spec,
  annotations: Object.keys(annotations).filter((key) => !key.startsWith('sandbox.')),
});
const metric = async (series: string) =>
  Number(
    (await rig.metrics())
      .split('\n')
      .find((line) => line.startsWith(`${series} `))
      ?.split(' ')
      .at(-1),
  );

async function reconfigure(changes: object, writeStatus = false) {
  await rig.rewriteConfig({
    ...imported,
    nvsentinel: { metrics: true, store: { uri: theirs.uri, writeStatus } },
    ...changes,
  });
}

beforeAll(async () => {
  [rig, theirs] = await Promise.all([startRig({}, { serve: false }), startTheirDatabase(laneServers())]);
  await writeFile(join(rig.dir, 'values.yaml'), THEIR_VALUES);
  imported = parse((await rig.cli('config', 'import', join(rig.dir, 'values.yaml'))).stdout);
  await reconfigure({ dryRun: true });
  await rig.startServe();
});
afterAll(() => Promise.all([rig.close(), theirs.close()]));

describe('a switch from NVSentinel, and back', () => {
  const faults: Record<string, SandboxEvent> = {};
  const pristine: Record<string, Node> = {};

  test('in shadow, Lazaret reads their store, says what it would do, and touches nothing', async () => {
    for (const name of ['rebooting', 'earlier', 'cancelled']) {
      pristine[name] = await rig.addNode(name);
      faults[name] = gpuFault(name, name === 'earlier' ? { recommendedAction: 'CONTACT_SUPPORT' } : {});
    }
    const id = await theirs.insert(faults.rebooting);
    const cancelled = await theirs.insert(faults.cancelled);
    await rig.reaches('rebooting', 'held', 'would cordon, drain, reboot');
    await rig.reaches('cancelled', 'held');
    expect(marksOn(await rig.node('rebooting'))).toEqual(marksOn(pristine.rebooting));
    expect(await theirs.statusOf(id)).toMatchObject({ nodequarantined: '' });

    await theirs.events.updateOne({ _id: cancelled }, { $set: { 'healtheventstatus.nodequarantined': 'Cancelled' } });
    expect(await rig.outcome('cancelled')).toBe('no-action');
  });

  test('a node that they quarantined before Lazaret listened is reported', async () => {
    await rig.patchNode('earlier', theirQuarantine(faults.earlier));
    expect((await rig.reaches('earlier', 'needs-attention', 'NVSentinel')).remedy).toContain('lazaret adopt');
  });

  test('adopt refuses while their modules run, and then takes over a node in the middle of a reboot', async () => {
    await rig.setKnobs('rebooting', { repair: 'hang' });
    const note = theirRepairNote({ maintenanceCR: THEIR_REBOOT, createdAt: new Date(), actionName: 'RESTART_VM' });
    await rig.patchNode('rebooting', theirQuarantine(faults.rebooting, note));
    const { apiVersion, kind } = KINDS.RebootNode;
    await rig.kube.create(pathOf(KINDS.RebootNode), {
      apiVersion,
      kind,
      metadata: { name: THEIR_REBOOT },
      spec: { nodeName: 'rebooting' },
    });
    const labels = { 'app.kubernetes.io/name': 'fault-remediation' };
    const pod = { nodeSelector: { nowhere: 'true' }, containers: [{ name: 'main', image: 'simulated' }] };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    await rig.kube.create(pathOf(DEPLOYMENTS), { metadata: { name: 'fault-remediation', labels }, spec });
    expect(await rig.cli('adopt', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('default/fault-remediation'),
    });

    await rig.kube.remove(pathOf(DEPLOYMENTS, 'fault-remediation'));
    const adopted = await rig.cliWithInput('y\n', 'adopt');
    expect(adopted.stderr).toMatch(/WOULD BE.*\nearlier +adopted/);
    expect(adopted).toMatchObject({ code: 0, stdout: expect.stringContaining(`follows reboot ${THEIR_REBOOT}`) });
  });

  test('enforcing, Lazaret sees their reboot through, orders no second, and removes their marks', async () => {
    await reconfigure({});
    await rig.reaches('rebooting', 'remediating', THEIR_REBOOT);
    await rig.setKnobs('rebooting', { repair: 'succeed' });

    expect(await rig.outcome('rebooting')).toBe('released');
    expect(rig.repairs('rebooting').map(({ metadata }) => metadata.name)).toEqual([THEIR_REBOOT]);
    expect(marksOn(await rig.node('rebooting'))).toEqual(marksOn(pristine.rebooting));
    await rig.reaches('earlier', 'needs-attention', 'no repair is configured for CONTACT_SUPPORT');
    expect((await rig.node('cancelled')).spec.unschedulable).toBeUndefined();
  });

  test('their metric names count what Lazaret does', async () => {
    pristine.busy = await rig.addNode('busy');
    await rig.setKnobs('busy', { repair: 'hang' });
    await rig.addPod('busy');
    const evaluations = 'fault_quarantine_ruleset_evaluations_total{ruleset="GPU fault",status="passed"}';
    const evaluated = await metric(evaluations);
    await theirs.insert(gpuFault('busy'));
    await rig.reaches('busy', 'remediating', 'to finish');

    await expect.poll(() => metric('fault_quarantine_current_quarantined_nodes{node="busy"}')).toBe(1);
    const expected = {
      [evaluations]: evaluated + 1,
      'fault_quarantine_nodes_quarantined_total{node="busy"}': 1,
      'fault_quarantine_nodes_unquarantined_total{node="rebooting"}': 1,
      fault_quarantine_cordons_applied_total: 1,
      'fault_quarantine_breaker_state{state="CLOSED"}': 1,
      'fault_quarantine_node_remediation_duration_seconds_count{recommended_action="RESTART_VM"}': 1,
      'node_drainer_events_processed_total{drain_status="drained",node="busy",drain_scope="full"}': 1,
      'fault_remediation_events_processed_total{cr_status="created",node_name="busy"}': 1,
    };
    for (const [series, value] of Object.entries(expected))
      await expect.poll(() => metric(series), { message: series }).toBe(value);
  });

  test('handback waits for a running repair, and leaves a faulty node as they would have', async () => {
    const handback = rig.cli('handback', '--yes', '-o', 'json');
    await rig.reaches('earlier', 'needs-attention', 'NVSentinel');
    expect((await rig.node('busy')).metadata.annotations).toHaveProperty(['lazaret.dev/marks']);
    await rig.setKnobs('busy', { repair: 'succeed' });

    const { code, stdout, stderr } = await handback;
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('busy waits for reboot') });
    expect(JSON.parse(stdout)).toMatchObject([
      { node: 'busy', result: 'released' },
      { node: 'earlier', result: 'left' },
    ]);
    expect(marksOn(await rig.node('busy'))).toEqual(marksOn(pristine.busy));
    expect(rig.repairs('busy')).toHaveLength(1);
    const { spec, metadata } = await rig.node('earlier');
    expect(spec.unschedulable).toBe(true);
    expect(Object.keys(metadata.annotations ?? {})).toEqual([
      'quarantineHealthEvent',
      'quarantineHealthEventIsCordoned',
    ]);
    expect(JSON.parse(metadata.annotations?.quarantineHealthEvent ?? '')).toMatchObject([
      { errorCode: ['79'], recommendedAction: 5 },
    ]);
  });

  test('handback --release returns a faulty node to service', async () => {
    expect(await rig.json('adopt', '--yes')).toMatchObject([{ node: 'earlier', result: 'adopted' }]);
    expect(await rig.json('handback', '--yes', '--release')).toMatchObject([{ node: 'earlier', result: 'released' }]);
    expect(await rig.outcome('earlier')).toBe('released');
    expect(marksOn(await rig.node('earlier'))).toEqual(marksOn(pristine.earlier));
  });
});

describe('in place of fault-quarantine alone', () => {
  const reaches = (id: Parameters<TheirDatabase['statusOf']>[0], nodequarantined: string) =>
    expect.poll(() => theirs.statusOf(id)).toMatchObject({ nodequarantined });
  let missed: Awaited<ReturnType<TheirDatabase['insert']>>;

  beforeAll(async () => {
    await rig.serve.kill('SIGTERM');
    await rig.addNode('missed');
    missed = await theirs.insert(gpuFault('missed'));
    await reconfigure({ drain: { enabled: false }, remediation: { enabled: false } }, true);
    await rig.startServe();
  });

  test('an event from while Lazaret was down is acted on, and cancelled by an uncordon', async () => {
    await reaches(missed, 'Quarantined');
    await rig.patchNode('missed', { spec: { unschedulable: null } });
    await reaches(missed, 'Cancelled');
  });

  test('their drainer is told of the quarantine, of further faults and of the recovery', async () => {
    await rig.addNode('alone');
    const pod = await rig.addPod('alone', { ownerKind: 'ReplicaSet' });
    const harmless = await theirs.insert(gpuFault('alone', { isFatal: false, checkName: 'GpuThermalWatch' }));
    const fault = gpuFault('alone');
    const first = await theirs.insert(fault);
    const changes = theirs.events.watch([{ $match: { 'documentKey._id': first } }], {
      startAtOperationTime: new Timestamp({ t: Math.floor(Date.now() / 1000) - 5, i: 0 }),
    });
    await reaches(first, 'Quarantined');
    expect((await rig.node('alone')).spec.unschedulable).toBe(true);
    await reaches(await theirs.insert(gpuFault('alone', { errorCode: ['48'] })), 'AlreadyQuarantined');
    await reaches(await theirs.insert(healthyFor(fault)), 'UnQuarantined');

    expect((await rig.node('alone')).spec.unschedulable).toBeUndefined();
    expect(await theirs.statusOf(harmless)).toMatchObject({ nodequarantined: '' });
    expect((await rig.pod(pod))?.metadata.deletionTimestamp).toBeUndefined();
    expect(rig.repairs('alone')).toEqual([]);
    // Their older drainers match the whole update.
    const [, , status] = [await changes.next(), await changes.next(), await changes.next()];
    expect(status).toHaveProperty('updateDescription.updatedFields', {
      'healtheventstatus.nodequarantined': 'Quarantined',
    });
    await changes.close();
  });
});
