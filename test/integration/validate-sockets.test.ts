import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, symlink } from 'node:fs/promises';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { describe, expect, test, type TestContext } from 'vitest';
import { parseConfig } from '../../config/load.js';
import { freePort, LOOPBACK } from '../../tools/sandbox/servers/index.js';
import type { FullPod } from '../../validator/objects.js';
import { outcomeOf } from '../../validator/probe/dialers.js';
import { assignBlame, planMesh } from '../../validator/probe/mesh.js';
import { placeOn } from '../../validator/probe/participants.js';
import { dialerPod, listenerPod } from '../../validator/probe/pods.js';
import { reach } from '../../validator/reach.js';
import { laneServers } from '../support/lanes.js';
import { systemProgram } from '../support/tools.js';
import { until } from '../support/until.js';

const NEVER = new AbortController().signal;
const busybox = systemProgram('busybox');

// Only Linux answers on all of 127.0.0.0/8.
describe.skipIf(!busybox || process.platform !== 'linux').concurrent("the probe's commands under busybox", () => {
  /** A stand-in for the image: nothing but these applets is on the path. */
  async function containerWith(...applets: string[]) {
    const PATH = await mkdtemp(join(laneServers().dir, 'busybox-'));
    for (const applet of applets) await symlink(busybox!, join(PATH, applet));
    const settings = parseConfig({ validation: { probe: { port: await freePort() } } }).validation.probe;
    const probe = { settings, labels: {}, metadata: () => ({ name: '', labels: {}, annotations: {} }) };
    const argumentsOf = ({ spec }: { spec: object }) =>
      (spec as { containers: { command: string[] }[] }).containers[0].command.slice(1);

    return {
      port: settings.port,
      async listen(address: string, { onTestFinished }: TestContext) {
        const command = argumentsOf(listenerPod(probe, placeOn([], [], [])));
        const child = spawn(join(PATH, 'sh'), command, { env: { PATH, POD_IP: address }, cwd: PATH, stdio: 'inherit' });
        onTestFinished(() => void child.kill());
        const target = { protocol: 'tcp', host: address, port: settings.port, timeout: 1000 } as const;
        await until(`a listener on ${address}`, async () => (await reach(target, NEVER)).outcome === 'reached');
      },
      async isStarted(address: string) {
        const { spec } = listenerPod(probe, placeOn([], [], []));
        const [{ startupProbe }] = (spec as { containers: { startupProbe: { exec: { command: string[] } } }[] })
          .containers;
        const child = execFile(join(PATH, 'sh'), startupProbe.exec.command.slice(1), {
          env: { PATH, POD_IP: address },
        });
        return (await once(child, 'close'))[0] === 0;
      },
      async dial(node: string, addresses: string[], shell = join(PATH, 'sh')) {
        const log = join(PATH, `${node}.log`);
        const command = argumentsOf(dialerPod(probe, '', { node, addresses, tolerations: [] }));
        const child = execFile(
          shell,
          command.map((word) => word.replace('/dev/termination-log', log)),
          { env: { PATH } },
        );
        const [exitCode] = await once(child, 'close');
        const terminated = { exitCode, message: await readFile(log, 'utf8').catch(() => '') };
        return outcomeOf({ status: { containerStatuses: [{ state: { terminated } }] } } as FullPod, addresses);
      },
    };
  }

  test('call a listener started only once it accepts', async (context) => {
    const container = await containerWith('sh', 'httpd', 'nc', 'sleep');
    expect(await container.isStarted('127.0.0.5')).toBe(false);
    await container.listen('127.0.0.5', context);
    await until('the startup probe to pass', () => container.isStarted('127.0.0.5'));
  });

  test('find the one listener that is down', async (context) => {
    const container = await containerWith('sh', 'httpd', 'nc', 'sleep');
    const [down, ...up] = ['127.0.0.2', '127.0.0.3', '127.0.0.4', '127.0.0.20'];
    await Promise.all(up.map((address) => container.listen(address, context)));

    const mesh = planMesh(
      [down, ...up].map((name) => ({ name, zone: '' })),
      'salt',
    );
    const links = await Promise.all(
      [...mesh].map(async ([from, targets]) => {
        const { failed } = (await container.dial(from, targets)) as { failed: string[] };
        return targets.map((to) => ({ from, to, ok: !failed.includes(to) }));
      }),
    );
    const { broken, well } = assignBlame(links.flat());
    expect([[...broken], well.sort()]).toEqual([[[down, 'cannot be dialled']], up.toSorted()]);
  });

  test('the listener serves no files', async (context) => {
    const container = await containerWith('sh', 'httpd');
    await container.listen(LOOPBACK, context);
    expect((await fetch(`http://${LOOPBACK}:${container.port}/httpd`)).status).toBe(403);
  });

  test('an image without nc gives no verdict', async () => {
    // Busybox's own shell may find its applets without a path.
    const outcome = await (await containerWith()).dial('a', [LOOPBACK], '/bin/sh');
    expect(outcome).toEqual({ trouble: 'the image has no nc' });
  });
});

describe.concurrent('reaching an endpoint', () => {
  const plain = (handle: (socket: Socket) => void) => () =>
    createServer((socket) => handle(socket.on('error', () => undefined)));
  const untrusted = async () => {
    const [cert, key] = await Promise.all(
      ['crt', 'key'].map((end) => readFile(join(laneServers().dir, `pki/apiserver.${end}`))),
    );
    return createTlsServer({ cert, key });
  };

  test.for([
    ['an open port', 'tcp', plain(() => undefined), 'reached'],
    ['a closed port', 'tcp', undefined, 'unreachable'],
    ['an untrusted certificate', 'https', untrusted, 'doubtful'],
    ['a server that speaks no TLS', 'tcp+tls', plain((socket) => socket.write('INFO {"tls":true}\r\n')), 'doubtful'],
    ['a firewall that drops the handshake', 'https', plain((socket) => socket.destroy()), 'unreachable'],
    ['silence', 'https', plain(() => undefined), 'unreachable'],
  ] as const)('%s', async ([title, protocol, create, outcome], { onTestFinished }) => {
    const server: Server | undefined = (await create?.())?.listen(0, LOOPBACK);
    if (server) await once(server, 'listening');
    onTestFinished(() => void server?.close());
    const port = server ? (server.address() as AddressInfo).port : await freePort();
    const timeout = title === 'silence' ? 200 : 60_000;
    expect(await reach({ protocol, host: LOOPBACK, port, timeout }, NEVER)).toMatchObject({ outcome });
  });
});
