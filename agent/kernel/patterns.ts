/**
 * The lines that have a named code. Each pattern starts at the start of the line: elsewhere the kernel quotes names and
 * paths that a workload has chosen. The groups `gpu`, `pci` and `disk` say what the line is about.
 */
import type { NamedCode } from '../../core/detection/codes.js';
import { entity, gpuAddress, type Finding } from '../finding.js';
import { ADDRESS } from './nvidia-lines.js';

const GPU = `NVRM: GPU (?:at )?(?<gpu>${ADDRESS}):?`;
const MLX5 = `(?:mlx5_core (?<pci>${ADDRESS})|mlx5_\\w+:\\d+:\\(pid \\d+\\):|infiniband mlx5_\\w+:).*`;
const PCI = `[\\w-]+ (?<pci>${ADDRESS}):`;
const DISK = '(?<disk>[\\w.!/-]{1,64})';
/** Such devices are a pod's volumes. Their failure is no reason to reboot a node. */
const VOLUME = /^(loop|nbd|rbd|drbd|ublkb)\d/;

const PATTERNS: [NamedCode, string][] = [
  ['GPU_FALLEN_OFF_BUS', `${GPU} (?:GPU )?has fallen off the bus`],
  ['GPU_FALLEN_OFF_BUS', `NVRM: The NVIDIA GPU (?<gpu>${ADDRESS})\\s.*fallen off the bus and is not responding`],
  ['rm_init_adapter_failed', `${GPU} (?:RmInitAdapter|rm_init_adapter) failed`],
  ['rm_init_adapter_failed', 'NVRM: (?:GPU\\d+ )?(?:RmInitAdapter(?: failed|: Cannot )|rm_init_adapter\\S* failed)'],
  ['probe_failed', 'NVRM: The NVIDIA probe routine failed'],
  ['gsp_rpc_rate_limited', `NVRM: Rate limiting GSP RPC error prints for GPU at PCI:(?<gpu>${ADDRESS})`],
  ['pmu_halted', 'NVRM:? .*Received signal from GSP that PMU has halted'],
  ['nvlink_post_rx_detect_failure', 'NVRM:? .*(?:Failed to update Rx Detect Link mask|postRxDetLinkMask failed)'],
  ['peermem_invalid_context', '(?:nvidia-peermem|nv_mem) .*ERROR detected invalid context'],

  ['cmd_exec_timeout', `${MLX5}timeout\\. Will cause a leak of a command resource`],
  ['cmd_no_completion', `${MLX5}No done completion`],
  ['health_poll_failed', `${MLX5}device's health compromised`],
  ['unrecoverable_err', `${MLX5}unrecoverable hardware error`],
  ['health_error', `${MLX5}(?:Fatal error \\d+ detected|Health issue observed)`],
  ['netdev_watchdog', `${MLX5}NETDEV WATCHDOG: .*timed out`],
  ['netdev_watchdog', 'NETDEV WATCHDOG: \\S+ \\(mlx5_core\\): transmit queue \\d+ timed out'],
  ['mlx5_tx_timeout_detected', `${MLX5}TX timeout detected`],
  ['mlx5_rx_timeout_detected', `${MLX5}RX timeout on channel`],
  ['pci_power_insufficient', `${MLX5}Detected insufficient power on the PCIe slot`],
  ['port_module_high_temp', `${MLX5}Port module event.{0,80}High Temperature`],
  ['module_unplugged', `${MLX5}Port module event.{0,80}Cable unplugged`],
  ['access_reg_failed', `${MLX5}ACCESS_REG.{0,80}failed`],

  ['filesystem_read_only', `EXT[234]-fs \\(${DISK}\\): (?:error: )?[Rr]emounting filesystem read-only`],
  ['filesystem_read_only', `BTRFS:? \\w+ \\(device ${DISK}[^)]*\\): forced readonly`],
  ['filesystem_shut_down', `XFS \\(${DISK}\\): (?!User initiated)[^=]*(?:Shutting down filesystem|has been shut down)`],
  ['superblock_write_error', `EXT[234]-fs \\(${DISK}\\): I/O error while writing superblock`],
  ['filesystem_error', `EXT[234]-fs error \\(device ${DISK}\\)`],
  ['filesystem_error', `XFS \\(${DISK}\\): (?:Metadata (?:corruption|CRC error) detected|metadata I/O error)`],
  ['nvme_device_disabled', `nvme ${DISK}: (?:Disabling device after reset|Removing after probe) failure`],
  ['nvme_controller_timeout', `nvme ${DISK}: (?:I/O .* timeout, (?:reset|disable) controller|controller is down)`],
  ['nvme_path_failure', `block ${DISK}: no available path - failing I/O`],
  ['raid_failed', `md/raid\\d*:${DISK}: (?:Disk failure on .* failing array|Cannot continue operation)`],
  ['raid_degraded', `md/raid\\d*:${DISK}: Disk failure on `],
  ['buffer_io_error', `Buffer I/O error on dev(?:ice)? ${DISK},`],
  ['disk_io_error', `(?:\\w+: )?(?:I/O|critical medium) error, dev (?!fd\\d|sr\\d)${DISK}, sector`],
  ['beyond_end_of_device', '(?:.{1,40}: )?attempt to access beyond end of device'],
  ['nfs_not_responding', 'nfs: server \\S+ not responding'],

  ['soft_lockup', '(?:(?:NMI )?watchdog: )?BUG: soft lockup - CPU#'],
  ['hard_lockup', '(?:(?:NMI )?watchdog: )?(?:CPU\\d+: )?Watchdog detected hard LOCKUP'],
  ['task_hung', '(?:INFO: )?task .{1,60} blocked (?:in I/O wait )?for more than \\d+ seconds'],
  ['kernel_panic', 'Kernel panic - not syncing'],
  ['kernel_oops', 'BUG: (?:unable to handle|kernel NULL pointer)|kernel BUG at |Unable to handle kernel '],
  ['kernel_oops', '(?:Oops: )?(?:general protection fault[,:]|divide error: )'],
  ['oom_kill', '(?:(?:Memory cgroup o|O)ut of memory[^:]*: Kill(?:ed)?|Killed) process \\d+'],
  ['file_max_reached', 'VFS: file-max limit \\d+ reached'],
  ['unregister_netdevice', 'unregister_netdevice: waiting for '],
  ['hardware_error', '(?:\\{\\d+\\}|mce: )?\\[Hardware Error\\]: (?:event severity: |Machine check events logged)'],
  ['memory_error', 'EDAC \\w+: \\d+ UE |Memory failure: 0x'],
  ['memory_error_corrected', 'EDAC \\w+: \\d+ CE '],
  ['pcie_aer', `${PCI} (?:AER: )?(?:PCIe Bus Error: severity=|Multiple )?Uncorrect(?:ed|able) \\(`],
  ['pcie_aer_corrected', `${PCI} (?:AER: )?(?:PCIe Bus Error: severity=|Multiple )?Correct(?:ed|able)(?:,| error)`],
  ['pcie_link_down', `${PCI}.{0,20} [Ss]lot\\([^)]*\\): Link Down`],
];

/** A crash's line starts with the name of the process, and ends with that of a file. */
const CRASH = /^.{0,16}\[\d+\]: (?:segfault|unhandled)/s;

const COMPILED = PATTERNS.map(([key, source]) => ({ key, pattern: new RegExp(`^(?:${source})`, 's') }));

export function readNamed(text: string): Finding | undefined {
  if (CRASH.test(text)) return text.includes(' in libnccl') ? { key: 'nccl_segfault', text } : undefined;
  for (const { key, pattern } of COMPILED) {
    const match = pattern.exec(text);
    if (!match) continue;
    const { gpu, pci, disk = '' } = match.groups ?? {};
    const isVolume = (key === 'filesystem_read_only' || key === 'filesystem_shut_down') && VOLUME.test(disk);
    return {
      key: isVolume ? 'volume_failed' : key,
      text,
      gpu: gpu && gpuAddress(gpu),
      entities: [...entity('PCI', pci), ...entity('DISK', disk)],
      // The line that names the GPU follows, and only a fault of one GPU can be cleared by its state.
      ...(key === 'rm_init_adapter_failed' && !gpu && { reads: 'NONE' }),
    };
  }
  return undefined;
}
