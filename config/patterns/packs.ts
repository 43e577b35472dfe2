/** The shipped patterns, as they would be written in a config file. They have the names of NVSentinel's rules. */

const xids = { checks: ['SysLogsXIDError'], componentClass: 'GPU', within: '24h' };
const needsPerson = { recommendedAction: 'CONTACT_SUPPORT', clearedBy: 'person' };
const needsDiagnosis = { recommendedAction: 'RUN_DCGMEUD', clearedBy: 'repair' };
/** The driver logs these after any grave error. */
const FOLLOW_UPS = ['45', '154'];

const SUSPECT_THE_JOB = 'Suspect the application, whose process the kernel line names';
const DIAGNOSE = "Run DCGM's extended diagnostics, and then the field diagnostics";

const link = { ...xids, ...needsPerson, codes: ['74'], per: ['GPU'] };
const alone = { ...link, alone: { except: ['74', ...FOLLOW_UPS] } };
const twice = { ...link, count: 2 };
const twiceOnLink = { ...twice, per: ['GPU', 'NVLINK'] };

const UNEXPECTED = 'An NVLink had an error that should not occur. Report it to NVIDIA';
const PARITY = 'An NVLink keeps having ECC or parity errors, which points to the hardware';
const FIELD_DIAGNOSTICS = "A GPU's NVLinks keep failing. Run the field diagnostics";

const gpu = {
  MultipleRemediations: {
    ...needsPerson,
    description: 'The machine keeps failing, however often it is repaired',
    when: 'event.isFatal',
    repairs: 5,
    within: '7d',
  },
  RepeatedXIDErrorOnSameGPU: {
    ...xids,
    ...needsPerson,
    description: 'A GPU keeps having the same grave error',
    when: `event.errorCode != null && event.errorCode.exists(code,
      code in ['157', '161'] || event.isFatal && !(code in ['13', '31', '43', '45', '154']))`,
    per: ['GPU', 'code'],
    bursts: { count: 5, sticky: { codes: ['74', '79', '95', '109', '119'], gap: '3h' } },
  },
  RepeatedXID31OnSameGPU: {
    ...xids,
    ...needsDiagnosis,
    description: `Memory faults recur on one GPU and no other. ${DIAGNOSE}`,
    codes: ['31'],
    confinedTo: ['GPU'],
    bursts: { count: 2 },
  },
  RepeatedXID31OnDifferentGPU: {
    ...xids,
    description: `Several GPUs have had memory faults. ${SUSPECT_THE_JOB}`,
    codes: ['31'],
    distinct: { count: 2, of: ['GPU'] },
  },
  RepeatedXID13OnSameGPCAndTPC: {
    ...xids,
    ...needsDiagnosis,
    description: `Exceptions recur in one unit of a GPU and no other. ${DIAGNOSE}`,
    codes: ['13'],
    per: ['GPU'],
    confinedTo: ['GPC', 'TPC'],
    // The agent's sums of one flood can be twenty seconds apart.
    bursts: { count: 2, gap: '30s' },
  },
  RepeatedXID13OnDifferentGPCAndTPC: {
    ...xids,
    description: `Several units of a GPU have had exceptions. ${SUSPECT_THE_JOB}`,
    codes: ['13'],
    per: ['GPU'],
    distinct: { count: 2, of: ['GPC', 'TPC'] },
  },
  XIDErrorSoloNoBurst: {
    ...xids,
    description: `A GPU had a single error. ${SUSPECT_THE_JOB}`,
    codes: ['13', '31'],
    per: ['GPU', 'code'],
    alone: { except: FOLLOW_UPS },
    within: '3m',
    quiet: '24h',
  },
  XID74Reg0SoloNVLinkError: { ...alone, description: UNEXPECTED, bits: { REG0: [1, 20] } },
  XID74Reg0ECCParityError: { ...twiceOnLink, description: PARITY, bits: { REG0: [4, 5] }, count: 3 },
  RepeatedXID74Reg0HardwareIssue: {
    ...twice,
    description: "A GPU's NVLinks keep failing. Check their connectors, and then run the field diagnostics",
    bits: { REG0: [8, 9, 12, 16, 17, 24, 28] },
  },
  XID74Reg0SignalIntegrityError: {
    ...alone,
    description: "An NVLink's signal is weak. Check its connectors, and then run the field diagnostics",
    bits: { REG0: [21, 22] },
  },
  XID74Reg0Bit27Or29Set: { ...twice, description: UNEXPECTED, bits: { REG0: [27, 29] } },
  RepeatedXID74Reg2HardwareIssue: { ...twiceOnLink, description: PARITY, bits: { REG2: [0, 1, 2, 6] } },
  XID74Reg2Bit13Set: { ...link, description: UNEXPECTED, bits: { REG2: [13] }, count: 1 },
  RepeatedXID74Reg2Bit16Or19Set: { ...twice, description: FIELD_DIAGNOSTICS, bits: { REG2: [16, 19] } },
  RepeatedXID74Reg2Bit17Or18Set: { ...twice, description: FIELD_DIAGNOSTICS, bits: { REG2: [17, 18] } },
  XID74Reg3UnexpectedError: { ...alone, description: UNEXPECTED, bits: { REG3: [16, 17] } },
  XID74Reg3Bit18Set: { ...alone, description: 'The NVLink fabric needs a reset', bits: { REG3: [18] } },
  XID74Reg4HardwareIssue: { ...twiceOnLink, description: PARITY, bits: { REG4: [18, 19, 21, 22, 24, 25, 27, 28] } },
  XID74Reg4ECCError: {
    ...twiceOnLink,
    description: 'An NVLink keeps having ECC errors. If jobs suffer, run the field diagnostics',
    bits: { REG4: [20, 23, 26, 29] },
    recommendedAction: 'NONE',
    clearedBy: 'quiet',
  },
};

const adapters = { ...needsPerson, componentClass: 'NIC', when: '!event.isFatal', count: 3, within: '1h' };

const nic = {
  RepeatedNICDriverError: {
    ...adapters,
    description: 'A network adapter keeps having the same error. Check its firmware, cooling, power and cable',
    checks: ['SysLogsNICDriverError'],
    codes: [
      ...['netdev_watchdog', 'mlx5_tx_timeout_detected', 'mlx5_rx_timeout_detected'],
      ...['port_module_high_temp', 'pci_power_insufficient', 'module_unplugged'],
    ],
    // Many servers log one of these for each adapter at every boot.
    per: ['NIC', 'code'],
  },
  RepeatedNICDegradation: {
    ...adapters,
    description: "A port's error counters keep rising. Check its cable and transceiver",
    checks: ['InfiniBandDegradationCheck', 'EthernetDegradationCheck'],
    per: ['NIC', 'NICPort'],
  },
};

export const PACKS = { gpu, nic };
export type PackName = keyof typeof PACKS;
