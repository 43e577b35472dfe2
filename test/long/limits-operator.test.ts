import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Lazaret } from '../../client/index.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { addNodes, cordoned, heldAmong, operatorOf } from '../support/limits.js';
import { actedOn, lastingFault } from '../support/quarantine.js';
import { startRelay } from '../support/relay.js';
import { startRig, type Rig } from '../support/rig.js';

const CONFIG = { breaker: { percentage: 25 } };

describe('an operator with a fleet of 24', () => {
  let rig: Rig;
  let operator: Lazaret;
  let fleet: string[];

  const orders = async (node: string) =>
    (await operator.nodes.history(node)).filter(({ by }) => by && by !== 'lazaret');

  beforeAll(async () => {
    rig = await startRig(CONFIG, { serve: false });
    fleet = await addNodes(rig, 'gpu', 24, (index) => ({ labels: { rack: `r${Math.floor(index / 4)}` } }));
    await rig.startServe();
    operator = await operatorOf(rig);
  });

  afterAll(async () => {
    await operator.close();
    await rig.close();
  });

  // The steps are those of docs/bad-monitor.md.
  test('pauses, silences a monitor that flags a third of it, gets the nodes back with no reboot, and resets', async () => {
    const flagged = fleet.slice(-8);
    const jobs = await Promise.all(flagged.map((node) => rig.addPod(node, { ownerKind: 'Job' })));
    const falseAlarms = () => flagged.map((node) => gpuFault(node, { agent: 'nic-health-monitor' }));
    await rig.send(...falseAlarms());
    await heldAmong(rig, flagged, 8, 'the breaker is tripped');
    expect(await cordoned(rig)).toHaveLength(6);

    await rig.json('pause', 'incident-42', '--reason', 'a monitor may be wrong');
    await rig.send(gpuFault('gpu-0'));
    await rig.json('silence', 'add', '--agent', 'nic-health-monitor', '--for', '4h', '--reason', 'bad release');
    await rig.send(...falseAlarms());
    await expect.poll(async () => (await operator.nodes.open()).map(({ node }) => node)).toEqual(['gpu-0']);
    expect(await cordoned(rig)).toEqual([]);

    expect(await rig.json('breaker', 'reset', '--reason', 'it is silenced')).toMatchObject({ state: 'closed' });
    await rig.reaches('gpu-0', 'held', 'the pause incident-42');
    expect(rig.repairs()).toEqual([]);
    await rig.json('resume', 'incident-42', '--reason', 'only real faults are left');
    expect(await rig.outcome('gpu-0')).toBe('released');

    expect(rig.repairs().map(({ spec }) => spec?.nodeName)).toEqual(['gpu-0']);
    for (const job of jobs) expect((await rig.pod(job))?.status?.phase).toBe('Running');
    expect((await orders(flagged[0])).map(({ text }) => text)).toEqual([
      'pause incident-42: a monitor may be wrong',
      expect.stringMatching(/^silence \w+ of agent nic-health-monitor until .*: bad release$/),
      expect.stringMatching(/^breaker reset by .*: it is silenced$/),
      'resume incident-42: only real faults are left',
    ]);

    // The mended monitor clears all but one. That one counts again when the silence ends.
    await rig.send(
      ...falseAlarms()
        .slice(1)
        .map((fault) => healthyFor(fault)),
    );
    for (const node of flagged.slice(1)) await expect.poll(async () => (await rig.status(node)).faults).toEqual([]);
    await operator.fleet.pause('incident-42', 'ending the silence');
    const [silence] = await rig.json('silence', 'list');
    await rig.json('silence', 'remove', silence.id);
    await expect.poll(() => cordoned(rig)).toEqual([flagged[0]]);
    await rig.json('release', flagged[0], '--reason', 'false alarm');
    await expect.poll(() => operator.nodes.open()).toEqual([]);
    await operator.fleet.resume('incident-42');
  });

  test('sees a silence and a hold end by themselves', async () => {
    await operator.fleet.silence({ check: 'GpuXidError', selector: 'rack=r0', duration: 1500 });
    await operator.nodes.hold('gpu-2', 'RMA-1', 1500);
    await rig.send(lastingFault('gpu-1'));
    await rig.reaches('gpu-1', 'needs-attention');
    expect(await operator.fleet.silences()).toEqual([]);
    await rig.reaches('gpu-2', 'healthy');
    await rig.send(healthyFor(gpuFault('gpu-1')));
    await expect.poll(() => cordoned(rig)).toEqual([]);
  });

  test('gives orders while Temporal is unreachable, and they take effect when it is back', async () => {
    const rack = ['gpu-4', 'gpu-5', 'gpu-6'];
    await operator.breaker.trip('to empty the window');
    await operator.breaker.reset('to empty the window');
    await rig.send(...[...rack, 'gpu-8'].map((node) => lastingFault(node, { checkName: `Check-${node}` })));
    await expect.poll(() => cordoned(rig)).toEqual([...rack, 'gpu-8']);

    const deaf = await startRelay();
    onTestFinished(deaf.close);
    await rig.serve.kill('SIGTERM');
    await rig.temporal.workflow.getHandle('breaker').terminate();
    await rig.rewriteConfig({ ...CONFIG, temporal: { address: deaf.address } });

    const trip = rig.cli('breaker', 'trip');
    const began = Date.now();
    const asBob = (...args: string[]) => rig.json(...args, '--by', 'bob');
    await operator.fleet.pause('earlier', 'to be resumed');
    await operator.nodes.hold('gpu-7', 'RMA-6');
    await Promise.all([asBob('resume', 'earlier'), asBob('unhold', 'gpu-7')]);
    await asBob('pause', 'outage', '--reason', 'Temporal is down');
    await asBob('silence', 'add', '--check', 'Check-gpu-8', '--for', '1h', '--reason', 'noisy');
    await asBob('hold', 'gpu-6', '--ticket', 'RMA-7');
    const release = ['release', '--selector', 'rack=r1', '--reason', 'the switch is mended', '--by', 'bob'];
    const declined = await rig.cliWithInput('n\n', ...release);
    expect(declined).toMatchObject({ code: 1, stderr: expect.stringMatching(/gpu-4.*gpu-5.*RMA-7.*Release 2 nodes/s) });
    expect((await operator.nodes.status('gpu-4')).faults).toHaveLength(1);
    expect(await rig.cliWithInput('y\n', ...release)).toMatchObject({ code: 0 });
    expect(await trip).toMatchObject({ code: 1, stderr: expect.stringContaining('lazaret pause needs neither') });

    const signed = (await orders('gpu-4')).slice(-3);
    expect(signed).toMatchObject([
      { by: 'bob', text: 'pause outage: Temporal is down' },
      { by: 'bob', text: expect.stringMatching(/check Check-gpu-8 .*: noisy$/) },
      { by: 'bob', text: 'release: the switch is mended' },
    ]);
    for (const { at } of signed) expect(at).toBeGreaterThanOrEqual(began);

    await rig.rewriteConfig(CONFIG);
    await rig.startServe();
    await expect.poll(() => cordoned(rig)).toEqual(['gpu-6']);
    await rig.send(gpuFault('gpu-9'));
    await rig.reaches('gpu-9', 'held', 'the pause outage');
    await rig.send(healthyFor(gpuFault('gpu-9')));
    await operator.fleet.resume('outage');
  });

  test('keeps a node on hold quarantined, with no repair and no release', async () => {
    const fault = gpuFault('gpu-12');
    await rig.json('hold', 'gpu-12', '--ticket', 'RMA-9', '--by', 'bob');
    await rig.reaches('gpu-12', 'quarantined', 'the hold for ticket RMA-9, set by bob');
    const listed = async () => (await rig.node('gpu-12')).metadata.annotations?.quarantineHealthEvent ?? '';
    await rig.send(fault);
    await expect.poll(listed).toContain('GpuXidError');
    await rig.send(healthyFor(fault));
    expect((await actedOn(rig, 'gpu-12')).faults).toEqual([]);
    const refused = await rig.cli('release', 'gpu-12', '--reason', 'in a hurry');
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('lazaret unhold gpu-12') });
    expect(await cordoned(rig)).toContain('gpu-12');

    await rig.json('unhold', 'gpu-12', '--by', 'carol', '--reason', 'the board is swapped');
    expect(await rig.outcome('gpu-12')).toBe('released');
    expect(rig.repairs('gpu-12')).toEqual([]);
    expect((await orders('gpu-12')).slice(-2)).toMatchObject([
      { by: 'bob', text: 'hold for ticket RMA-9' },
      { by: 'carol', text: 'unhold: the board is swapped' },
    ]);
  });

  test.each([
    ['resume typo', 1, 'there is no pause typo'],
    ['hold gpu-99 --ticket T', 1, 'the cluster has no node gpu-99'],
    ['silence add --for 1h', 2, 'give --agent, --check or --selector'],
    ['silence add --agent gpu-monitor --for 1s', 0, 'No open node has such a fault. They have: agent gpu-health'],
  ])('is told what is wrong with: lazaret %s', async (command, code, message) => {
    const result = await rig.cli(...command.split(' '));
    expect(result.stdout + result.stderr).toContain(message);
    expect(result.code).toBe(code);
  });
});
