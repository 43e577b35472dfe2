import { readFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { parse, stringify } from 'yaml';
import { describeExit, LOOPBACK, supervise, type Endpoints } from '../../tools/sandbox/servers/index.js';

export const NODE = 'guest';
/** The API server as the guest sees it. */
const API_SERVER = '10.0.2.100:6443';
/** Lazaret's ingest as the guest sees it. */
export const INGEST = { host: '10.0.2.101', port: 8080 };
// With no udev, a login prompt would wait for its device in vain.
const KERNEL_FLAGS = 'console=ttyS0 rw net.ifnames=0 mitigations=off systemd.mask=serial-getty@ttyS0.service';

export interface Wiring {
  kubeletPort: number;
  /** Where ingest listens on the host. */
  ingest: string;
  /** Container images, which the guest imports at its first boot. */
  archive?: string;
}

export type Guest = Awaited<ReturnType<typeof startGuest>>;

/** Powers on a machine whose kubelet joins `servers`. The image stays as it is. */
export async function startGuest(image: string, servers: Endpoints, { kubeletPort, ingest, archive }: Wiring) {
  const { dir } = servers;
  await writeFile(join(dir, 'kubelet.kubeconfig'), await kubeletConfig(servers.kubeconfig), { mode: 0o600 });
  await writeFile(join(dir, 'console.log'), '');
  const network = [
    // The guest reaches nothing but the API server and ingest.
    'user,id=net,restrict=on',
    `guestfwd=tcp:${API_SERVER}-cmd:socat - TCP:${new URL(servers.apiServerUrl).host}`,
    `guestfwd=tcp:${INGEST.host}:${INGEST.port}-cmd:socat - TCP:${ingest}`,
    `hostfwd=tcp:${LOOPBACK}:${kubeletPort}-:10250`,
  ];
  const flags = {
    accel: 'tcg',
    machine: 'q35',
    m: '2G',
    display: 'none',
    kernel: join(image, 'vmlinuz'),
    initrd: join(image, 'initrd'),
    append: `${KERNEL_FLAGS} systemd.hostname=${NODE}`,
    drive: `file=${join(image, 'disk.raw')},format=raw,if=virtio,snapshot=on`,
    netdev: network.join(','),
    device: 'virtio-net-pci,netdev=net,romfile=',
    fw_cfg: 'name=opt/kubeconfig,file=kubelet.kubeconfig',
    serial: 'file:console.log',
    qmp: 'unix:monitor.sock,server=on,wait=off',
  };
  const args = ['-nodefaults', ...Object.entries(flags).flatMap(([flag, value]) => [`-${flag}`, value])];
  if (archive) args.push('-drive', `file=${archive},format=raw,if=virtio,readonly=on`);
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

/** The kubelet impersonates a node, so it may do only what the Node authorizer allows. */
async function kubeletConfig(adminKubeconfig: string) {
  const config = parse(await readFile(adminKubeconfig, 'utf8'));
  const authority = await readFile(config.clusters[0].cluster['certificate-authority'], 'base64');
  config.clusters[0].cluster = {
    server: `https://${API_SERVER}`,
    'tls-server-name': 'kubernetes',
    'certificate-authority-data': authority,
  };
  Object.assign(config.users[0].user, { as: `system:node:${NODE}`, 'as-groups': ['system:nodes'] });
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
