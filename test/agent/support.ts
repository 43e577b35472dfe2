import { execFile, spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { EventInput } from '../../client/send.js';
import { CLEAN_ENV, MAIN } from '../support/lazaret.js';

export const GPU = '0000:3b:00';

export function xid(code: number, text = 'Ch 00000008', gpu = GPU) {
  return `NVRM: Xid (PCI:${gpu}): ${code}, ${text}`;
}

export function recoveryLine(to: string, gpu = GPU) {
  return xid(154, `GPU recovery action changed from 0x0 (None) to ${to}`, gpu);
}

export function uuidOf(gpu: string) {
  return `GPU-11111111-2222-3333-4444-0000000000${gpu.slice(5, 7)}`;
}

/** A healthy GPU as driver 570 prints it, cut down. `changes` replaces values by their elements' names. */
export function gpuXml(gpu = GPU, changes: Record<string, string> = {}) {
  const value = (name: string, text: string) => `<${name}>${changes[name] ?? text}</${name}>`;
  return `\t<gpu id="0000${gpu.toUpperCase()}.0">
    ${value('product_name', 'NVIDIA H100 80GB HBM3')}
    <mig_mode>${value('current_mig', 'Disabled')}<pending_mig>Disabled</pending_mig></mig_mode>
    <mig_devices><mig_device><ecc_error_count><volatile_count><sram_uncorrectable>9</sram_uncorrectable></volatile_count></ecc_error_count></mig_device></mig_devices>
    ${value('serial', '1650123000042')}${value('uuid', uuidOf(gpu))}
    ${value('gpu_recovery_action', 'None')}
    ${value('performance_state', 'P0')}
    <clocks_event_reasons>
      <clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap>
      ${value('clocks_event_reason_hw_slowdown', 'Not Active')}
      ${value('clocks_event_reason_hw_thermal_slowdown', 'Not Active')}
    </clocks_event_reasons>
    <ecc_errors>
      <volatile><dram_correctable>7</dram_correctable>${value('dram_uncorrectable', '0')}${value('sram_uncorrectable_secded', '0')}</volatile>
      <aggregate><dram_uncorrectable>3</dram_uncorrectable>${value('sram_threshold_exceeded', 'No')}</aggregate>
      ${value('channel_repair_pending', 'No')}
    </ecc_errors>
    <remapped_rows><remapped_row_unc>3</remapped_row_unc>${value('remapped_row_pending', 'No')}${value('remapped_row_failure', 'No')}</remapped_rows>
    <fabric>${value('state', 'Completed')}${value('status', 'Success')}<health>${value('summary', 'N/A')}</health></fabric>
    <processes><process_info>${value('process_name', 'python')}</process_info></processes>
  </gpu>\n`;
}

export function smiXml(...gpus: string[]) {
  const head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n';
  return `${head}<nvidia_smi_log>\n<attached_gpus>${gpus.length}</attached_gpus>\n${gpus.join('')}</nvidia_smi_log>\n`;
}

export function linksText(gpu: string, active: number, inactive = 0) {
  const link = (index: number) => `\t Link ${index}: ${index < active ? '26.562 GB/s' : '<inactive>'}\n`;
  const links = Array.from({ length: active + inactive }, (_, index) => link(index));
  return `GPU 0: NVIDIA H100 80GB HBM3 (UUID: ${uuidOf(gpu)})\n${links.join('')}`;
}

/** An event in a few words, such as `fatal 79 0000:3b:00 RESTART_BM`. */
export function brief(event: Partial<EventInput>) {
  const { isHealthy, isFatal, checkName, errorCode = [], entitiesImpacted = [] } = event;
  const place = entitiesImpacted.filter(({ entityType }) => entityType !== 'GPU_UUID').map((one) => one.entityValue);
  const action = isFatal ? [event.customRecommendedAction ?? event.recommendedAction] : [];
  return [isHealthy ? 'clear' : isFatal ? 'fatal' : 'mild', errorCode.join() || checkName, ...place, ...action].join(
    ' ',
  );
}

/** A machine made of files: its kernel log, procfs, sysfs and nvidia-smi. */
export function fakeMachine(atEnd: (cleanup: () => unknown) => unknown) {
  const root = mkdtempSync(join(tmpdir(), 'lazaret-agent-'));
  atEnd(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const path = (...parts: string[]) => join(root, ...parts);
  function write(file: string, text: string, mode?: number) {
    mkdirSync(dirname(path(file)), { recursive: true });
    writeFileSync(path(file), text, { mode });
  }
  let [boots, sequence] = [0, 0];
  const paths = {
    kmsg: path('kmsg'),
    sysfs: path('sys'),
    proc: path('proc'),
    stateDir: path('state'),
    nvidiaSmi: path('smi'),
  };
  const flags = Object.entries(paths).map(
    ([name, value]) => `--${name.replace(/[A-Z]/, (upper) => `-${upper.toLowerCase()}`)}=${value}`,
  );
  const record = (text: string, priority = 4) => `${priority},${sequence++},5000000,-;${text}\n`;

  const machine = {
    path,
    paths,
    write,
    record,
    boot(uptime = 100) {
      write('proc/sys/kernel/random/boot_id', `boot-${++boots}\n`);
      write('proc/uptime', `${uptime}.00 1.00\n`);
      write('kmsg', '');
      sequence = 0;
    },
    log: (...texts: string[]) => appendFileSync(paths.kmsg, texts.map((text) => record(text)).join('')),
    smiRuns: (script: string) => write('smi', `#!/bin/sh\n${script}\n`, 0o755),
    hasGpus(gpus: string[], links = '') {
      write('smi.xml', smiXml(...gpus));
      write('smi.links', links);
      machine.smiRuns(`if [ "$1" = -q ]; then cat '${path('smi.xml')}'; else cat '${path('smi.links')}'; fi`);
    },
    hasOnBus(address: string, driver = 'nvidia', kind = '0x030200', vendor = '0x10de') {
      write(`sys/bus/pci/devices/${address}/vendor`, `${vendor}\n`);
      write(`sys/bus/pci/devices/${address}/class`, `${kind}\n`);
      if (driver) symlinkSync(`../../drivers/${driver}`, path(`sys/bus/pci/devices/${address}/driver`));
    },
    hasPort(device: string, files: Record<string, string | number> = {}) {
      const all = { state: '4: ACTIVE', phys_state: '5: LinkUp', link_layer: 'InfiniBand', ...files };
      for (const [file, text] of Object.entries(all))
        write(`sys/class/infiniband/${device}/ports/1/${file}`, `${text}\n`);
    },
    /** The built command, until the test ends. */
    startAgent(...args: string[]) {
      const child = spawn(process.execPath, [MAIN, 'agent', ...flags, ...args], { env: CLEAN_ENV });
      const output = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (piece) => (output[name] += piece));
      const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
      const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), exited);
      atEnd(() => stop('SIGKILL'));
      return { pid: child.pid!, output, exited, stop };
    },
  };
  machine.boot();
  return machine;
}

export function lazaret(args: string[], input: string | Buffer = '') {
  return new Promise<{ status: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(process.execPath, [MAIN, ...args], { env: CLEAN_ENV }, (_error, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on('error', () => undefined).end(input);
  });
}
