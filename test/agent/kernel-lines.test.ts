import { describe, expect, test } from 'vitest';
import { faultReport, rate } from '../../agent/finding.js';
import { KernelReader, OF_INTEREST } from '../../agent/kernel/reader.js';
import { readRecord } from '../../agent/kernel/record.js';
import { parseConfig } from '../../config/load.js';
import { CODE_NAMES, lookUp, type NamedCode } from '../../core/detection/codes.js';
import { brief, GPU, recoveryLine, uuidOf, xid } from './support.js';

function reportsOf(lines: string[], codes: object = {}) {
  const [reader, overrides] = [new KernelReader(), parseConfig({ agent: { codes } }).agent.codes];
  const findings = lines.flatMap((line, index) => (OF_INTEREST.test(line) && reader.read(line, index)) || []);
  return findings.map((finding) => faultReport(rate(finding, overrides), reader.gpus.get(finding.gpu ?? '')));
}
const read = (...lines: string[]) => reportsOf(lines).map(brief);

const MLX = 'mlx5_core 0000:41:00.1:';
const NIC = '0000:41:00.1';
const link5 = (unit: string, severity: string, interrupt: string) =>
  xid(149, `${unit}  ${severity}   XC0 i0 Link 07 (${interrupt} 0x00000000 0x00000000 0x00000000)`);

const NAMED: [string, string][] = [
  [`NVRM: GPU ${GPU}.0: GPU has fallen off the bus.`, `fatal GPU_FALLEN_OFF_BUS ${GPU} RESTART_BM`],
  [`NVRM: GPU at ${GPU}.0 has fallen off the bus.`, `fatal GPU_FALLEN_OFF_BUS ${GPU} RESTART_BM`],
  [`NVRM: GPU ${GPU}.0: RmInitAdapter failed! (0x62:0x55:1863)`, `fatal rm_init_adapter_failed ${GPU} RESTART_BM`],
  ['NVRM: GPU2 RmInitAdapter: Cannot initialize GSP firmware RM', 'mild rm_init_adapter_failed'],
  ['NVRM: The NVIDIA probe routine failed for 2 device(s).', 'mild probe_failed'],
  [
    `NVRM: Rate limiting GSP RPC error prints for GPU at PCI:${GPU} (printing 1 of every 30).`,
    `mild gsp_rpc_rate_limited ${GPU}`,
  ],
  ['NVRM: _kgspRpcGspEventPmuHalted: Received signal from GSP that PMU has halted.', 'mild pmu_halted'],
  [
    "NVRM: knvlinkDiscoverPostRxDetLinks_GH100: Getting peer3's postRxDetLinkMask failed!",
    'mild nvlink_post_rx_detect_failure',
  ],
  [
    'nvidia-peermem nv_get_p2p_free_callback:131 ERROR detected invalid context, skipping',
    'mild peermem_invalid_context',
  ],
  ['python3[811]: segfault at 8 ip 00007f00 sp 00007ffc error 4 in libnccl.so.2.21.5[7f00+1000]', 'mild nccl_segfault'],
  [
    `${MLX} wait_func:1170:(pid 9): DESTROY_QP(0x501) timeout. Will cause a leak of a command resource`,
    `fatal cmd_exec_timeout ${NIC} RESTART_BM`,
  ],
  [
    `${MLX} poll_health:839:(pid 0): device's health compromised - reached miss count`,
    `fatal health_poll_failed ${NIC} RESTART_BM`,
  ],
  [
    `${MLX} print_health_info:441:(pid 0): synd 0x8: unrecoverable hardware error`,
    `fatal unrecoverable_err ${NIC} RESTART_BM`,
  ],
  [
    `${MLX} wait_func_handle_exec_timeout:1140:(pid 9): cmd[3]: QUERY_QP(0x50b) No done completion`,
    `mild cmd_no_completion ${NIC}`,
  ],
  [`${MLX} poll_health:823:(pid 0): Fatal error 1 detected`, `mild health_error ${NIC}`],
  ['NETDEV WATCHDOG: ens3 (mlx5_core): transmit queue 12 timed out', 'mild netdev_watchdog'],
  [
    `mlx5_core ${NIC} ens3: NETDEV WATCHDOG: CPU: 4: transmit queue 12 timed out 15010 ms`,
    `mild netdev_watchdog ${NIC}`,
  ],
  [`mlx5_core ${NIC} ens3: TX timeout detected`, `mild mlx5_tx_timeout_detected ${NIC}`],
  [
    `mlx5_core ${NIC} ens3: RX timeout on channel: 2, ICOSQ: 0x1b RQ: 0x1c, CQ: 0x4a`,
    `mild mlx5_rx_timeout_detected ${NIC}`,
  ],
  [
    `${MLX} mlx5_pcie_event:301:(pid 7): Detected insufficient power on the PCIe slot (25W).`,
    `mild pci_power_insufficient ${NIC}`,
  ],
  [
    'mlx5_port_module_event:248:(pid 0): Port module event[error]: module 1, Cable error, High Temperature',
    'mild port_module_high_temp',
  ],
  [`${MLX} Port module event: module 1, Cable unplugged`, `mild module_unplugged ${NIC}`],
  [
    `${MLX} mlx5_cmd_out_err:806:(pid 7): ACCESS_REG(0x805) op_mod(0x0) failed, status bad operation(0x2)`,
    `mild access_reg_failed ${NIC}`,
  ],
  ['EXT4-fs (nvme0n1p2): Remounting filesystem read-only', 'fatal filesystem_read_only nvme0n1p2 RESTART_BM'],
  ['BTRFS info (device sdb state EA): forced readonly', 'fatal filesystem_read_only sdb RESTART_BM'],
  ['XFS (dm-3): Log I/O Error Detected. Shutting down filesystem', 'fatal filesystem_shut_down dm-3 RESTART_BM'],
  ['XFS (md127): Filesystem has been shut down due to log error (0x2).', 'fatal filesystem_shut_down md127 RESTART_BM'],
  ['EXT4-fs (rbd4): Remounting filesystem read-only', 'mild volume_failed rbd4'],
  ['nvme nvme2: Removing after probe failure status: -19', 'fatal nvme_device_disabled nvme2 RESTART_BM'],
  ['md/raid0:md1: Disk failure on nvme2n1 detected, failing array.', 'fatal raid_failed md1 CONTACT_SUPPORT'],
  ['md/raid1:md0: Disk failure on sdb1, disabling device.', 'mild raid_degraded md0'],
  [
    'EXT4-fs error (device sda2): ext4_find_entry:1663: inode #2: comm ls: reading directory',
    'mild filesystem_error sda2',
  ],
  ['EXT4-fs (sda2): I/O error while writing superblock', 'mild superblock_write_error sda2'],
  ['blk_update_request: I/O error, dev sdc, sector 2048 op 0x0:(READ) flags 0x0', 'mild disk_io_error sdc'],
  ['Buffer I/O error on dev sdc1, logical block 9, async page read', 'mild buffer_io_error sdc1'],
  ['nvme nvme1: I/O 412 QID 6 timeout, reset controller', 'mild nvme_controller_timeout nvme1'],
  ['block nvme3n1: no available path - failing I/O', 'mild nvme_path_failure nvme3n1'],
  ['attempt to access beyond end of device', 'mild beyond_end_of_device'],
  ['nfs: server 192.0.2.9 not responding, still trying', 'mild nfs_not_responding'],
  ['watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [kworker/3:1:90]', 'mild soft_lockup'],
  ['NMI watchdog: Watchdog detected hard LOCKUP on cpu 9', 'mild hard_lockup'],
  ['INFO: task jbd2/sda2-8:410 blocked for more than 245 seconds.', 'mild task_hung'],
  ['BUG: kernel NULL pointer dereference, address: 0000000000000010', 'mild kernel_oops'],
  ['Kernel panic - not syncing: Fatal exception', 'mild kernel_panic'],
  ['Out of memory: Killed process 77 (java) total-vm:100kB', 'mild oom_kill'],
  ['VFS: file-max limit 65536 reached', 'mild file_max_reached'],
  ['unregister_netdevice: waiting for eth0 to become free. Usage count = 2', 'mild unregister_netdevice'],
  ['{2}[Hardware Error]: event severity: recoverable', 'mild hardware_error'],
  ['EDAC MC1: 1 UE memory read error on CPU_SrcID#0_MC#1', 'mild memory_error'],
  ['EDAC MC0: 3 CE memory read error on CPU_SrcID#0_MC#0', 'mild memory_error_corrected'],
  ['pcieport 0000:16:02.0: AER: Uncorrected (Non-Fatal) error received: 0000:17:00.0', 'mild pcie_aer 0000:16:02.0'],
  [
    'nvidia 0000:17:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer',
    'mild pcie_aer_corrected 0000:17:00.0',
  ],
  ['pcieport 0000:16:02.0: pciehp: Slot(4): Link Down', 'mild pcie_link_down 0000:16:02.0'],
];

describe('an Xid', () => {
  test.for([
    ['NVRM: Xid (0000:3b:00): 48, An uncorrectable double bit error', {}],
    [xid(48, 'pid=411, An uncorrectable double bit error'), { pid: '411' }],
    [xid(48, "pid='<unknown>', name=<unknown>, An uncorrectable double bit error"), {}],
    [xid(48, 'pid=411, name=ray::Worker, An uncorrectable double bit error'), { pid: '411', process: 'ray::Worker' }],
    [xid(48, 'error', `${GPU} GPU-I:05`), { gpuInstance: '5' }],
    [xid(48, 'error', `${GPU} GPU-I:05 GPU-CI:00`), { gpuInstance: '5', computeInstance: '0' }],
    ['NVRM: Xid (PCI:0000:3B:00.0): 48', {}],
  ] as const)("is read in each driver's form: %s", ([line, metadata]) => {
    expect(read(line)).toEqual([`fatal 48 ${GPU} COMPONENT_RESET`]);
    expect(reportsOf([line])[0]?.metadata).toEqual(metadata);
  });

  test.for([13, 31, 43, 45, 63, 94, 14, 175, 999])('with the code %i is reported, and is not fatal', (code) => {
    expect(read(xid(code))).toEqual([`mild ${code} ${GPU}`]);
  });

  test('has the code that stands in its place, whatever the process is called and whatever it follows', () => {
    expect(read(xid(45, 'pid=1, name=): 79, x, channel 0x00000004 caused by previous Xid 79'))).toEqual([
      `mild 45 ${GPU}`,
    ]);
    expect(read(xid(94, 'pid=1, name=, D-RST: Yes, Ch 00000008'))).toEqual([`mild 94 ${GPU}`]);
  });

  test('names the unit of an exception, and the link and registers of an NVLink error', () => {
    expect(read(xid(13, 'Graphics SM Warp Exception on (GPC 2, TPC 4, SM 1): Misaligned Address'))).toEqual([
      `mild 13 ${GPU} 2 4 1`,
    ]);
    const [report] = reportsOf([xid(74, 'NVLink: fatal error detected on link 6(0x0, 0x5)')]);
    expect(report?.entitiesImpacted?.slice(1)).toEqual([
      { entityType: 'NVLINK', entityValue: '6' },
      { entityType: 'REG0', entityValue: '0'.repeat(32) },
      { entityType: 'REG1', entityValue: `${'0'.repeat(29)}101` },
    ]);
  });

  test('carries the UUID and serial number that the driver printed before it', () => {
    const lines = [`NVRM: GPU at PCI:${GPU}: ${uuidOf(GPU)}`, 'NVRM: GPU Board Serial Number: 165001', xid(79)];
    expect(reportsOf(lines)).toMatchObject([
      { entitiesImpacted: [{}, { entityType: 'GPU_UUID', entityValue: uuidOf(GPU) }], metadata: { serial: '165001' } },
    ]);
  });

  test.for([
    ['0x0 (None)', `mild 154 ${GPU}`],
    ['0x1 (GPU Reset Required)', `fatal 154 ${GPU} COMPONENT_RESET`],
    ['0x1 (PF FLR)', `fatal 154 ${GPU} COMPONENT_RESET`],
    ['0x2 (Node Reboot Required)', `fatal 154 ${GPU} RESTART_BM`],
    ['0x3 (Drain P2P)', `fatal 154 ${GPU} CONTACT_SUPPORT`],
    ['0x4 (Drain and Reset)', `fatal 154 ${GPU} COMPONENT_RESET`],
    ['0x9 (Something New)', `fatal 154 ${GPU} CONTACT_SUPPORT`],
  ])('asks for the recovery action %s', ([to, expected]) => {
    expect(read(recoveryLine(to!))).toEqual([expected]);
  });

  test('of NVLink 5 is fatal where it says so, but for the two reasons that need nothing', () => {
    expect(read(link5('NETIR_LINK_EVT', 'Fatal', '0x021425c6'))).toEqual([`fatal 149 ${GPU} 7 COMPONENT_RESET`]);
    expect(read(link5('NETIR_BER_EVENT', 'Nonfatal', '0x00086226'))).toEqual([`mild 149 ${GPU} 7`]);
    const tracked = (status: string) => xid(145, `RLW_SRC_TRACK Nonfatal XC1 i0 Link 07 (0x000000e2 ${status} 0x0)`);
    expect(read(tracked('0x00000001'))).toEqual([`fatal 145 ${GPU} 7 COMPONENT_RESET`]);
    expect(read(tracked('0x00000008'))).toEqual([`mild 145 ${GPU} 7`]);
    expect(read(link5('NETIR_LINK_EVT', 'Fatal', '0x026005c6'))).toEqual([`mild 149 ${GPU} 7`]);
    expect(read(link5('NETIR_LINK_DOWN', 'Fatal', '0x02800011'))).toEqual([`mild 149 ${GPU} 7`]);
  });
});

test('an SXid goes by its word or its code, and its lines of registers are no new faults', () => {
  const sxid = (text: string) => `nvidia-nvswitch2: SXid (PCI:0000:c4:00.0): ${text}`;
  const details = [sxid('24007, Severity 1 Engine instance 09 Sub-engine instance 00'), sxid('24007, Data {0x1, 0x0}')];
  expect(read(sxid('24007, Fatal, Link 09 sourcetrack timeout error (First)'), ...details)).toEqual([
    'fatal 24007 2 0000:c4:00.0 9 CONTACT_SUPPORT',
  ]);
  expect(read(...details)).toEqual(['mild 24007 2 0000:c4:00.0']);
  expect(read(sxid('12028, Non-fatal, Link 11 egress non-posted PRIV error'))).toEqual([
    'mild 12028 2 0000:c4:00.0 11',
  ]);
  expect(read(sxid('23001, ingress SRC-VC buffer overflow'))).toEqual(['fatal 23001 2 0000:c4:00.0 CONTACT_SUPPORT']);
});

describe('other lines', () => {
  test.for(NAMED)('%s', ([line, expected]) => {
    expect(read(line)).toEqual([expected]);
  });

  test('a GPU that is off the bus at boot is found in one record, and in three lines', () => {
    const lines = [
      `NVRM: The NVIDIA GPU ${GPU}.0`,
      'NVRM: (PCI ID: 10de:2330) installed in this system has',
      'NVRM: fallen off the bus and is not responding to commands.',
    ];
    const expected = [`fatal GPU_FALLEN_OFF_BUS ${GPU} RESTART_BM`];
    expect(read(...lines)).toEqual(expected);
    expect(read(readRecord(`3,9,100,-;${lines.join('\\x0a')}`)!.text)).toEqual(expected);
    expect(read(lines[0]!, 'NVRM: (PCI ID: 10de:1004) installed in this system is not supported by the')).toEqual([]);
  });

  test("a soft lockup is the adapter's only if its trace says so", () => {
    const lockup = 'watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [swapper/3:0]';
    const frame = ' mlx5e_napi_poll+0x13a/0x700 [mlx5_core]';
    expect(read(lockup, frame)).toEqual(['mild soft_lockup', 'fatal mlx5_napi_soft_lockup RESTART_BM']);
    expect(read(frame)).toEqual([]);
    expect(read(lockup, ` ?${frame}`, ...Array(100).fill('x'), frame)).toEqual(['mild soft_lockup']);
  });

  test('every code of the log has a line above', () => {
    const tested = [...NAMED.map(([, expected]) => expected.split(' ')[1]), 'mlx5_napi_soft_lockup'];
    const ofLog = CODE_NAMES.filter((name) => lookUp(name as NamedCode).check.startsWith('SysLogs'));
    expect(new Set(tested)).toEqual(new Set(ofLog));
  });

  test.for([
    'NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  570.172.08',
    `${MLX} mlx5_pcie_event:304:(pid 7): PCIe slot advertised sufficient power (75W).`,
    `${MLX} Port module event: module 0, Cable plugged`,
    'EXT4-fs (sda2): re-mounted. Opts: errors=remount-ro',
    'EXT4-fs (sda2): mounted filesystem ro with ordered data mode',
    'XFS (sdb): User initiated shutdown received. Shutting down filesystem',
    'pcieport 0000:16:02.0: AER: enabled with IRQ 40',
    'blk_update_request: I/O error, dev fd0, sector 0 op 0x0:(READ)',
    // A workload chooses its name, the names of its files and its cgroup.
    `audit: type=1400 name="${xid(79)}"`,
    'XFS (sda): x[90]: segfault at 0 ip 0 sp 0 error 4 in Shutting down filesystem[400000+1000]',
    'XFS (sda): x: page allocation failure: order:4, cpuset=Shutting down filesystem',
    'mlx5_x:[90]: segfault at 0 ip 0 sp 0 error 4 in unrecoverable hardware error[400000+1000]',
    readRecord(`6,1,1,-;overlayfs: failed to resolve 'a\\x0a${xid(79)}'`)!.text,
  ])('raise nothing: %s', (line) => {
    expect(read(line)).toEqual([]);
  });
});

describe("the config's changes to the table", () => {
  const under = (codes: object, line: string) => reportsOf([line], codes).map(brief)[0];

  test('make a code milder, graver, or ask for another ladder', () => {
    expect(under({ 'Xid 109': { isFatal: false } }, xid(109))).toBe(`mild 109 ${GPU}`);
    expect(under({ 'xid-109': { recommendedAction: 'none' } }, xid(109))).toBe(`mild 109 ${GPU}`);
    expect(under({ 'xid-63': { isFatal: true } }, xid(63))).toBe(`fatal 63 ${GPU} CONTACT_SUPPORT`);
    expect(under({ 'xid-63': { recommendedAction: 'restart_vm' } }, xid(63))).toBe(`fatal 63 ${GPU} RESTART_VM`);
    expect(under({ 'xid-79': { recommendedAction: 'power-cycle' } }, xid(79))).toBe(`fatal 79 ${GPU} power-cycle`);
  });

  test('get a warning for an action that has no ladder', () => {
    const { warnings } = parseConfig({ agent: { codes: { 'xid-79': { recommendedAction: 'RESTART_MB' } } } });
    expect(warnings).toMatchObject([{ text: expect.stringContaining('has no ladder; did you mean RESTART_BM?') }]);
  });

  test("give way to the driver's word, unless they are about that word", () => {
    const contained = xid(94, 'pid=7, Contained: SM (0x1). RST: No, D-RST: Yes');
    expect(under({ 'xid-94': { isFatal: false } }, contained)).toBe(`fatal 94 ${GPU} COMPONENT_RESET`);
    expect(under({ 'xid-154': { isFatal: false } }, recoveryLine('0x1 (GPU Reset Required)'))).toBe(`mild 154 ${GPU}`);
    expect(under({ 'xid-154': { recommendedAction: 'RESTART_BM' } }, recoveryLine('0x0 (None)'))).toBe(
      `mild 154 ${GPU}`,
    );
  });

  test.for([
    [{ port_dwn: {} }, 'did you mean port_down?'],
    [{ 'xid-79': { for: '1m' } }, 'cannot last'],
    [{ 79: {} }, 'write xid-79 or sxid-79'],
    [{ 'xid-79': {}, XID79: {} }, 'xid-79 is given twice'],
  ] as const)('are refused if they name no code: %j', ([codes, cause]) => {
    expect(() => parseConfig({ agent: { codes } })).toThrow(cause);
  });
});
