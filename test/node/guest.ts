import { readFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { parse, stringify } from 'yaml';
import { describeExit, LOOPBACK, supervise, type Endpoints } from '../../tools/sandbox/servers/index.js';
import { importImages } from './image.js';

export const NODE = 'guest';
/** The API server as the guest sees it. */
export const API_SERVER = { host: '10.0.2.100', port: 6443 };
/** Lazaret's ingest as the guest sees it. */
export const INGEST = { host: '10.0.2.101', port: 8080 };
// With no udev, a login prompt would wait for its device in vain.
const KERNEL_FLAGS =
  'console=ttyS0 rw net.ifnames=0 mitigations=off norandmaps init_on_alloc=0 systemd.mask=serial-getty@ttyS0.service';

export interface Wiring {
  kubeletPort: number;
  /** Where ingest listens on the host. */
  ingest: string;
  /** Container images, which the guest has from its first boot. */
  archive?: string;
}

export type Guest = Awaited<ReturnType<typeof startGuest>>;

/** Powers on a machine whose kubelet joins `servers`. The image stays as it is. */
export async function startGuest(image: string, servers: Endpoints, { kubeletPort, ingest, archive }: Wiring) {
  const { dir } = servers;
  // The kubelet impersonates a node, so it may do only what the Node authorizer allows.
  const users = { kubelet: { as: `system:node:${NODE}`, 'as-groups': ['system:nodes'] }, admin: {} };
  for (const [name, user] of Object.entries(users))
    await writeFile(join(dir, `guest-${name}.kubeconfig`), await kubeconfigFor(user, servers), { mode: 0o600 });
  await importImages(image, join(dir, 'images.raw'), archive);
  await writeFile(join(dir, 'console.log'), '');
  const network = [
    // The guest reaches nothing but the API server and ingest.
    'user,id=net,restrict=on',
    `guestfwd=tcp:${API_SERVER.host}:${API_SERVER.port}-cmd:socat - TCP:${new URL(servers.apiServerUrl).host}`,
    `guestfwd=tcp:${INGEST.host}:${INGEST.port}-cmd:socat - TCP:${ingest}`,
    `hostfwd=tcp:${LOOPBACK}:${kubeletPort}-:10250`,
  ];
  const flags = {
    accel: 'tcg',
    machine: 'q35',
    // MongoDB needs AVX. Emulated AES is slower than doing without.
    cpu: 'SandyBridge,-aes,-x2apic,-tsc-deadline',
    smp: '2',
    m: '6G',
    display: 'none',
    kernel: join(image, 'vmlinuz'),
    initrd: join(image, 'initrd'),
    append: `${KERNEL_FLAGS} systemd.hostname=${NODE}`,
    drive: `file=${join(image, 'disk.raw')},format=raw,if=virtio,snapshot=on`,
    netdev: network.join(','),
    device: 'virtio-net-pci,netdev=net,romfile=',
    serial: 'file:console.log',
    qmp: 'unix:monitor.sock,server=on,wait=off',
  };
  const args = ['-nodefaults', ...Object.entries(flags).flatMap(([flag, value]) => [`-${flag}`, value])];
  args.push('-drive', 'file=images.raw,format=raw,if=virtio,cache=unsafe');
  for (const name of Object.keys(users)) args.push('-fw_cfg', `name=opt/${name},file=guest-${name}.kubeconfig`);
  const qemu = supervise('qemu-system-x86_64', args, { logFile: join(dir, 'logs/qemu.log'), cwd: dir });
  const monitor = (...commands: string[]) => tellMonitor(join(dir, 'monitor.sock'), commands);
  const consoleLines = () => stripVTControlCharacters(readFileSync(join(dir, 'console.log'), 'utf8')).split(/\r*\n/);

  return {
    consoleLines,
    boots: () => consoleLines().filter((line) => line.includes('] Linux version ')).length,
    hang: () => monitor('stop'),
    resume: () => monitor('cont'),
    powerCycle: () => monitor('system_reset', 'cont'),
    /** Rejects when QEMU ends. */
    crashed: () =>
      qemu.exited.then((exit) => Promise.reject(new Error(`QEMU ${describeExit(exit)}: ${qemu.logs(20)}`))),
    close: () => qemu.kill(),
  };
}

async function kubeconfigFor(user: object, servers: Endpoints) {
  const config = parse(await readFile(servers.kubeconfig, 'utf8'));
  const authority = await readFile(config.clusters[0].cluster['certificate-authority'], 'base64');
  config.clusters[0].cluster = {
    server: `https://${API_SERVER.host}:${API_SERVER.port}`,
    'tls-server-name': 'kubernetes',
    'certificate-authority-data': authority,
  };
  Object.assign(config.users[0].user, user);
  return stringify(config);
}

async function tellMonitor(socketFile: string, commands: string[]) {
  const socket = connect(socketFile);
  const unanswered = ['qmp_capabilities', ...commands];
  try {
    for await (const line of createInterface(socket)) {
      const message = JSON.parse(line);
      if (message.event) continue;
      if (message.error) throw new Error(`QEMU refused ${unanswered[0]}: ${message.error.desc}`);
      if (message.return) unanswered.shift();
      if (unanswered.length === 0) return;
      socket.write(`${JSON.stringify({ execute: unanswered[0] })}\n`);
    }
    throw new Error(`QEMU did not answer ${unanswered[0]}`);
  } finally {
    socket.destroy();
  }
}
