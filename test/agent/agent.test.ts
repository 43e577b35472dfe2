import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { describe, test, type TestContext } from 'vitest';
import { Agent, type AgentOptions } from '../../agent/agent.js';
import { SendError, type EventInput } from '../../client/send.js';
import { AGENT_DEFAULTS } from '../../core/detection/settings.js';
import { packageRoot } from '../../platform/package-root.js';
import { gpuFault } from '../../tools/sandbox/cluster/events.js';
import { grpcSender } from '../support/grpc-sender.js';
import { brief, fakeMachine, GPU, gpuXml, recoveryLine, uuidOf, xid } from './support.js';

const FALLEN = `fatal 79 ${GPU} RESTART_BM`;

/** An agent in this process, with a receiver that can be away. */
function setUp({ onTestFinished }: TestContext) {
  const machine = fakeMachine((cleanup) => onTestFinished(async () => void (await cleanup())));
  const receiver = { isAway: false, batches: [] as EventInput[][] };
  const warnings: string[] = [];
  const agent = (options: Partial<AgentOptions> = {}) =>
    new Agent({
      ...machine.paths,
      node: 'n1',
      settings: AGENT_DEFAULTS,
      driverRoots: [],
      warn: (problem) => warnings.push(problem),
      deliver: async (events) =>
        receiver.isAway ? Promise.reject(new SendError('away')) : receiver.batches.push(events),
      ...options,
    });
  function start(options?: Partial<AgentOptions>) {
    const stopping = new AbortController();
    const running = agent(options).run(stopping.signal);
    const stop = () => (stopping.abort(), running);
    onTestFinished(stop);
    return stop;
  }
  async function once(options?: Partial<AgentOptions>) {
    receiver.batches = [];
    await agent(options).runOnce();
    return receiver.batches.flat();
  }
  const faults = () =>
    receiver.batches
      .flat()
      .filter(({ isHealthy }) => !isHealthy)
      .map(brief);
  return { machine, receiver, warnings, agent, start, once, faults };
}

describe.concurrent('the agent', () => {
  test('reads the log from its start, sends nothing twice, and clears only after a new boot ID', async (context) => {
    const { expect } = context;
    const { machine, once } = setUp(context);
    machine.log('Linux version 6.8.0', xid(79));
    appendFileSync(machine.paths.kmsg, ' SUBSYSTEM=pci\n' + machine.record(xid(48), 12));
    const [first, ...others] = await once();
    expect([brief(first!), first?.id, others]).toEqual([FALLEN, 'boot-1:1', []]);
    expect(await once()).toEqual([]);

    machine.write(
      'state/agent-state.json',
      readFileSync(machine.path('state/agent-state.json'), 'utf8').replace('boot-1', 'boot-0'),
    );
    expect(await once()).toEqual([{ ...first, generatedTimestamp: expect.any(String) }]);
    machine.boot();
    expect((await once()).map(brief)).toContain('clear SysLogsXIDError');
  });

  test("takes no other node's state for its own", async (context) => {
    const { machine, once, warnings } = setUp(context);
    await once({ node: 'template' });
    machine.boot();
    context.expect([await once(), warnings]).toEqual([[], [context.expect.stringContaining('it is that of template')]]);
  });

  test('counts what user space wrote in a drill, and marks it', async (context) => {
    const { machine, once } = setUp(context);
    appendFileSync(machine.paths.kmsg, machine.record(xid(79), 12));
    const events = await once({ settings: { ...AGENT_DEFAULTS, drills: true } });
    context.expect(events).toMatchObject([{ isFatal: true, metadata: { drill: 'true' } }]);
  });

  test('at its first start, takes an old line for history unless its GPU is still unwell', async (context) => {
    const { machine, once, faults } = setUp(context);
    machine.boot(40 * 86_400);
    machine.hasGpus([gpuXml()]);
    machine.log(xid(119), xid(79, 'x', '0000:5e:00'), 'EXT4-fs (sdf): Remounting filesystem read-only');
    const [old] = await once();
    context
      .expect(faults())
      .toEqual([`mild 119 ${GPU}`, 'fatal 79 0000:5e:00 RESTART_BM', 'mild filesystem_read_only sdf']);
    context.expect(old?.entitiesImpacted?.[1]?.entityValue).toBe(uuidOf(GPU));
    context.expect(Date.now() - Date.parse(old!.generatedTimestamp!)).toBeGreaterThan(39 * 86_400_000);
  });

  test.for([
    ['nothing is known of its GPU', undefined, `fatal 119 ${GPU} CONTACT_SUPPORT`],
    ['its GPU is only slow', { clocks_event_reason_hw_slowdown: 'Active' }, `mild 119 ${GPU}`],
  ] as const)('asks for no reset for an old line if %s', async ([, state, fault], context) => {
    const { machine, once, faults } = setUp(context);
    machine.boot(40 * 86_400);
    if (state) machine.hasGpus([gpuXml(GPU, state)]);
    machine.log(xid(119));
    await once();
    context.expect(faults()).toContain(fault);
  });

  test("reboots for a failed file system only if that is known to be the node's own", async (context) => {
    const { machine, once, faults } = setUp(context);
    const pods = '/host/root/var/lib/kubelet/pods/uid/volumes/data';
    const mounts = [
      ['8:1', '/host/root', 'root'],
      ['8:1', pods, 'root'],
      ['259:3', pods, 'nvme3n1'],
    ];
    const lines = mounts.map(([number, place, disk]) => `30 1 ${number} / ${place} rw - ext4 /dev/${disk} rw\n`);
    machine.write('proc/self/mountinfo', lines.join(''));
    machine.write('sys/class/block/sda1/dev', '8:1\n');
    machine.log(...['sda1', 'nvme3n1', 'sdf'].map((disk) => `EXT4-fs (${disk}): Remounting filesystem read-only`));
    await once();
    context
      .expect(faults().sort())
      .toEqual([
        'fatal filesystem_read_only sda1 RESTART_BM',
        'fatal filesystem_read_only sdf CONTACT_SUPPORT',
        'mild volume_failed nvme3n1',
      ]);
  });

  test('sends a fault that was mended while it was away in one batch with its clear', async (context) => {
    const { machine, receiver, once, start } = setUp(context);
    machine.hasGpus([gpuXml()]);
    await once();
    receiver.batches = [];
    machine.log(recoveryLine('0x1 (GPU Reset Required)'));
    start();
    await context.expect.poll(() => receiver.batches).not.toEqual([]);
    const expected = [`fatal 154 ${GPU} COMPONENT_RESET`, `clear SysLogsXIDError ${GPU}`];
    context.expect(receiver.batches[0]?.slice(0, 2).map(brief)).toEqual(expected);
  });

  test('keeps events on disk while Lazaret is away, through a reboot, in their order', async (context) => {
    const { machine, receiver, once } = setUp(context);
    machine.log(xid(79));
    receiver.isAway = true;
    await context.expect(once()).rejects.toThrow('away');
    machine.boot();
    receiver.isAway = false;
    context.expect((await once()).map(brief).slice(0, 2)).toEqual([FALLEN, 'clear SysLogsXIDError']);
  });

  test('follows a FIFO, with records in pieces, though it can write no state and Lazaret is away at first', async (context) => {
    const { expect } = context;
    const { machine, receiver, warnings, start, faults } = setUp(context);
    rmSync(machine.paths.kmsg);
    execFileSync('mkfifo', [machine.paths.kmsg]);
    machine.write('state', 'a file in the way');
    receiver.isAway = true;
    start();
    const record = machine.record(xid(79));
    appendFileSync(machine.paths.kmsg, record.slice(0, 20));
    await expect.poll(() => warnings.join()).toContain('cannot write');
    appendFileSync(machine.paths.kmsg, record.slice(20));
    await expect.poll(() => warnings.join()).toContain('away');
    receiver.isAway = false;
    await expect.poll(faults).toEqual([FALLEN]);
  });

  test('reports an nvidia-smi that hangs, ends it, and reads the log meanwhile', async (context) => {
    const { expect } = context;
    const { machine, start, faults } = setUp(context);
    machine.smiRuns(`echo $$ >> '${machine.path('pids')}'; exec sleep 600`);
    const stop = start({ settings: { ...AGENT_DEFAULTS, gpus: { expected: 0, interval: 60_000, timeout: 500 } } });
    await expect.poll(faults).toEqual(['mild nvidia_smi_hung']);
    machine.log(xid(79));
    await expect.poll(faults).toContain(FALLEN);
    await stop();
    const pid = parseInt(readFileSync(machine.path('pids'), 'utf8'));
    await expect.poll(() => statSync(`/proc/${pid}`, { throwIfNoEntry: false })).toBeUndefined();
  });

  test('reads GPUs and ports from sysfs, and with --once looks again at what must last', async (context) => {
    const { machine, once, faults } = setUp(context);
    const settings = {
      ...AGENT_DEFAULTS,
      codes: { port_down: { for: 50 }, gpu_missing: { for: 50 } },
      ports: { interval: 1, ignore: ['mgmt*'] },
    };
    machine.hasGpus([gpuXml()]);
    machine.hasOnBus(`${GPU}.0`);
    machine.hasOnBus('0000:5e:00.0');
    machine.hasOnBus('0000:5f:00.0', 'vfio-pci');
    machine.hasOnBus('0000:60:00.0', '', '0x030000');
    machine.hasOnBus('0000:61:00.0', 'nvidia-nvswitch', '0x068000');
    const devices = ['mlx5_0', 'mlx5_9', 'mgmt0'];
    for (const device of devices)
      machine.hasPort(device, { 'counters/symbol_error': 5, 'counters/link_downed': 'N/A (no PMA)' });
    machine.write('sys/class/infiniband/mlx5_9/device/physfn/vendor', '0x15b3');
    await once({ settings });
    context.expect(faults().at(-1)).toBe('fatal gpu_missing 0000:5e:00 CONTACT_SUPPORT');
    for (const device of devices) machine.hasPort(device, { state: '1: DOWN', 'counters/symbol_error': 500 });
    await once({ settings });
    context
      .expect(faults())
      .toEqual(['mild port_down mlx5_0 1', 'mild symbol_error mlx5_0 1', 'fatal port_down mlx5_0 1 CONTACT_SUPPORT']);
  });

  test('takes a RoCE port that was switched off for no fault, and one that lost its link for one', async (context) => {
    const { machine, once, faults } = setUp(context);
    const settings = { ...AGENT_DEFAULTS, codes: { port_down: { for: 0 } } };
    for (const state of ['4: ACTIVE', '1: DOWN']) {
      for (const [device, flags] of Object.entries({ off: '0x1002', on: '0x1003' })) {
        machine.hasPort(device, { state, link_layer: 'Ethernet' });
        machine.write(`sys/class/infiniband/${device}/device/net/eth0/flags`, flags);
      }
      await once({ settings });
    }
    context.expect(faults()).toEqual(['fatal port_down on 1 CONTACT_SUPPORT']);
  });

  test("does not run the host's nvidia-smi while the driver is not loaded", async (context) => {
    const { machine, once } = setUp(context);
    machine.hasGpus([gpuXml()]);
    machine.hasOnBus(`${GPU}.0`, '');
    const faults = (await once({ driverRoots: ['/'] })).filter(({ isHealthy }) => !isHealthy);
    context.expect(faults).toMatchObject([{ isFatal: false, message: 'the NVIDIA driver is not loaded' }]);
  });

  test("relays other monitors' events for its node, from a socket that is its owner's alone", async (context) => {
    const { expect } = context;
    const { machine, receiver, agent, start } = setUp(context);
    const relay = {
      socket: machine.path('run/nvsentinel.sock'),
      protoFile: `${packageRoot()}/proto/health_event.proto`,
    };
    receiver.isAway = true;
    const stop = start({ relay });
    await expect.poll(() => statSync(relay.socket, { throwIfNoEntry: false })?.isSocket()).toBe(true);
    expect(statSync(relay.socket).mode & 0o777).toBe(0o600);
    await expect(agent({ relay, stateDir: undefined }).run(new AbortController().signal)).rejects.toThrow(
      'another process serves it',
    );

    const send = grpcSender(
      { atEnd: (cleanup) => context.onTestFinished(() => void cleanup()) },
      `unix:${relay.socket}`,
    );
    const fault = gpuFault('n1');
    await send([fault, gpuFault('', { generatedTimestamp: undefined, recommendedAction: 1234 })]);
    expect(readFileSync(machine.path('state/agent-state.json'), 'utf8')).toContain(fault.generatedTimestamp);
    await expect(send([fault, gpuFault('n2')])).rejects.toThrow('PERMISSION_DENIED: events[1] is not about n1');
    await expect(send([gpuFault('n1', { agent: 'lazaret-agent' })])).rejects.toThrow('INVALID_ARGUMENT');

    await stop();
    receiver.isAway = false;
    start({ relay });
    const { isHealthy, ...sent } = fault;
    const completed = {
      nodeName: 'n1',
      recommendedAction: 'UNKNOWN',
      id: expect.any(String),
      generatedTimestamp: expect.any(String),
    };
    await expect.poll(() => receiver.batches.flat()).toMatchObject([sent, completed]);
  });
});

describe.concurrent('lazaret agent', () => {
  test('prints with no --url, under the table of its config', async (context) => {
    const { machine } = setUp(context);
    machine.log(xid(109), xid(79));
    machine.write('lazaret.yaml', '\ufeffagent:\r\n  codes: { XID-109: { isFatal: no } }\r\n');
    const { output, exited } = machine.startAgent(
      '--node=n1',
      '--once',
      '-o',
      'json',
      '-c',
      machine.path('lazaret.yaml'),
    );
    context.expect([await exited, JSON.parse(output.stdout).map(brief)]).toEqual([0, [`mild 109 ${GPU}`, FALLEN]]);
  });

  test('says which input it cannot read', async (context) => {
    const { machine } = setUp(context);
    rmSync(machine.paths.kmsg);
    mkdirSync(machine.paths.kmsg);
    const { output, exited } = machine.startAgent('--node=n1');
    context
      .expect([await exited, output.stderr])
      .toEqual([1, context.expect.stringContaining('cannot read the kernel log')]);
  });
});
