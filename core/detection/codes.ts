/** Every finding that has a name, by the check that reports it. Those with a number are in `xids.ts`. */
import { codeOf, PERSON, REBOOT, RESET, type Code, type Row } from './code.js';
import { sxid, xid } from './xids.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const TABLE = {
  SysLogsGPUFallenOff: {
    GPU_FALLEN_OFF_BUS: ['the GPU fell off the bus', 'hardware', REBOOT],
  },
  SysLogsGPUDriverError: {
    rm_init_adapter_failed: ['the driver could not start the GPU', 'hardware', REBOOT],
    probe_failed: ['the driver did not take on every GPU', 'unclear'],
    gsp_rpc_rate_limited: ["the GPU's system processor (GSP) keeps timing out", 'other-error'],
    pmu_halted: ["the GPU's power controller halted", 'firmware'],
    nvlink_post_rx_detect_failure: ["the driver could not find a GPU's NVLinks", 'link'],
    peermem_invalid_context: ['GPUDirect RDMA freed memory that it did not know', 'software'],
    nccl_segfault: ['a program crashed inside NCCL', 'application'],
  },
  SysLogsNICDriverError: {
    cmd_exec_timeout: ["a network adapter's firmware does not answer", 'firmware', REBOOT],
    health_poll_failed: ["a network adapter's firmware has stopped", 'firmware', REBOOT],
    unrecoverable_err: ['a network adapter has failed', 'hardware', REBOOT],
    mlx5_napi_soft_lockup: ["a CPU is stuck in a network adapter's driver", 'software', REBOOT],
    cmd_no_completion: ["a network adapter's firmware is late with an answer", 'firmware'],
    health_error: ["a network adapter's driver saw an error, and tries to recover", 'firmware'],
    netdev_watchdog: ['a transmit queue stalled', 'unclear'],
    mlx5_tx_timeout_detected: ['a transmit queue stalled', 'unclear'],
    mlx5_rx_timeout_detected: ['a receive queue stalled', 'unclear'],
    pci_power_insufficient: ["a network adapter's slot offers too little power", 'site'],
    port_module_high_temp: ['a transceiver is too hot', 'site'],
    module_unplugged: ['a cable is unplugged', 'link'],
    access_reg_failed: ["a network adapter's register could not be read", 'software'],
  },
  SysLogsDiskError: {
    filesystem_read_only: ['a file system turned read-only after errors', 'hardware', REBOOT],
    filesystem_shut_down: ['a file system shut down after errors', 'hardware', REBOOT],
    nvme_device_disabled: ['an NVMe disk was given up after a failed reset', 'hardware', REBOOT],
    raid_failed: ['a RAID array has failed', 'hardware', PERSON],
    raid_degraded: ['a RAID array lost a disk', 'hardware'],
    volume_failed: ["the file system of a pod's volume failed", 'unclear'],
    filesystem_error: ['a file system found an error', 'unclear'],
    superblock_write_error: ["a file system's superblock could not be written", 'hardware'],
    disk_io_error: ['a disk failed a read or a write', 'hardware'],
    buffer_io_error: ['a disk failed a read or a write', 'hardware'],
    nvme_controller_timeout: ['an NVMe disk timed out, and is being reset', 'hardware'],
    nvme_path_failure: ['no path leads to an NVMe disk', 'link'],
    beyond_end_of_device: ['a disk is smaller than its user takes it for, or gone', 'other-error'],
    nfs_not_responding: ['an NFS server does not answer', 'site'],
  },
  SysLogsKernelError: {
    soft_lockup: ['a CPU was stuck in the kernel', 'unclear'],
    hard_lockup: ['a CPU was stuck with interrupts off', 'unclear'],
    task_hung: ['a process has waited in the kernel for minutes', 'unclear'],
    kernel_oops: ['the kernel ran into a bug', 'software'],
    kernel_panic: ['the kernel panicked', 'unclear'],
    oom_kill: ['a process was killed for lack of memory', 'application'],
    file_max_reached: ['the machine has run out of file handles', 'application'],
    unregister_netdevice: ['a network device cannot be removed', 'software'],
    // A fatal one is mostly printed at the next boot, when another reboot mends nothing.
    hardware_error: ['the CPU or the firmware reported a hardware error', 'hardware'],
    memory_error: ['main memory had an uncorrected error', 'hardware'],
    memory_error_corrected: ['main memory had a corrected error', 'hardware'],
    pcie_aer: ['a PCIe link had an uncorrected error', 'hardware'],
    pcie_aer_corrected: ['a PCIe link had a corrected error', 'hardware'],
    pcie_link_down: ["a PCIe slot's link went down", 'hardware'],
  },
  GpuDriverState: {
    recovery_action: ['the driver asks for the GPU to be recovered', 'other-error', RESET],
    nvidia_smi_hung: ['nvidia-smi does not answer', 'unclear', PERSON, 5 * MINUTE],
    nvidia_smi_failed: ['nvidia-smi fails, so the GPUs are not watched', 'software'],
  },
  GpuPresence: {
    gpu_missing: ['a GPU of this machine is missing', 'hardware', REBOOT, 15 * SECOND],
    gpu_count_low: ['the machine has fewer GPUs than it should', 'hardware', PERSON, 15 * SECOND],
  },
  GpuMemoryState: {
    ecc_uncorrectable: ['GPU memory had uncorrectable errors since the last reset', 'hardware', RESET],
    remap_pending: ['bad GPU memory waits for a reset to be replaced', 'hardware', RESET],
    remap_failed: ['bad GPU memory could not be replaced', 'hardware', PERSON],
    sram_threshold_exceeded: ["the GPU's SRAM has had too many errors", 'hardware', PERSON],
  },
  GpuClockState: {
    hw_slowdown: ['the hardware slows the GPU down, for heat or power', 'site', PERSON, 10 * MINUTE],
  },
  GpuNvlinkState: {
    nvlink_down: ['the GPU has fewer NVLinks up than before, or than its peers', 'link', PERSON, 5 * MINUTE],
    nvlink_inactive: ["some of the GPU's NVLinks are not in use", 'link'],
    fabric_not_ready: ['the GPU has not joined the NVLink fabric', 'software', PERSON, 15 * MINUTE],
    fabric_failed: ['the NVLink fabric does not work for this GPU', 'link', PERSON],
    fabric_degraded: ['the NVLink fabric gives this GPU less than its bandwidth', 'link'],
  },
  InfiniBandStateCheck: {
    port_down: ['a port is down', 'link', PERSON, 15 * SECOND],
    port_not_active: ['a port has a link, but has not joined its fabric', 'site', PERSON, 5 * MINUTE],
    port_missing: ['a network adapter of this machine is missing', 'hardware', PERSON, 15 * SECOND],
    port_flapping: ['a port keeps going down', 'link', PERSON],
    port_unused: ['a port has never been seen up, while most like it are', 'link'],
  },
  InfiniBandDegradationCheck: {
    local_link_integrity_errors: ["a port's link is too noisy to use", 'link', PERSON],
    excessive_buffer_overrun_errors: ["a port's buffers keep overrunning", 'link', PERSON],
    symbol_error: ["a port's link has many bit errors", 'link'],
    link_error_recovery: ["a port's link keeps retraining", 'link'],
    port_rcv_errors: ['a port gets many bad packets', 'link'],
    port_xmit_discards: ['a port drops many packets', 'site'],
    local_ack_timeout_err: ['many packets go unanswered', 'site'],
    roce_slow_restart: ['RoCE keeps slowing down after losses', 'site'],
  },
} satisfies Record<string, Record<string, Row>>;

type Table = typeof TABLE;
export type NamedCode = { [Check in keyof Table]: keyof Table[Check] }[keyof Table];

/** What the table and the config know a finding by. */
export type CodeKey = NamedCode | `xid-${number}` | `sxid-${number}`;

const NAMED = new Map(
  Object.entries(TABLE).flatMap(([check, rows]) =>
    Object.entries(rows as Record<string, Row>).map(([name, row]) => [name, { ...codeOf(row), check }]),
  ),
);

export const CODE_NAMES = [...NAMED.keys()];

/** The checks that report what the kernel log says. A reboot ends their faults. */
export const LOG_CHECKS = [
  'SysLogsXIDError',
  'SysLogsSXIDError',
  ...Object.keys(TABLE).filter((check) => check.startsWith('SysLogs')),
];

export function lookUp(key: CodeKey): Code & { check: string; errorCode: string } {
  const named = NAMED.get(key);
  if (named) return { ...named, errorCode: key };
  const errorCode = key.slice(key.indexOf('-') + 1);
  return key.startsWith('xid-')
    ? { ...xid(Number(errorCode)), check: 'SysLogsXIDError', errorCode }
    : { ...sxid(Number(errorCode)), check: 'SysLogsSXIDError', errorCode };
}

export function componentClassOf(check: string): string {
  if (/gpu|xid/i.test(check)) return 'GPU';
  if (/NIC|InfiniBand|Ethernet/.test(check)) return 'NIC';
  return check === 'SysLogsDiskError' ? 'Disk' : 'Node';
}
