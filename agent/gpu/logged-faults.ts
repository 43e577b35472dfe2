/** The fatal faults of GPUs that the log has told in this boot, and what the driver and the state make of them. */
import { REBOOT, RESET } from '../../core/detection/code.js';
import type { CodeKey } from '../../core/detection/codes.js';
import { subjectOf, type Observation, type Rated } from '../finding.js';

export type GpuFaults = Record<string, Logged>;

interface Logged {
  findings: Rated[];
  /** Of the last of their lines. */
  sequence: number;
  /** The recovery action that the driver has last named. */
  named?: string;
  /** The states that have shown the GPU unwell. */
  signs: CodeKey[];
}

/** The states that a reset ends. */
export const SIGNS: CodeKey[] = ['recovery_action', 'gpu_missing', 'ecc_uncorrectable', 'remap_pending'];
/** These lines say that the state is bad, so it need not be seen so before it can show the end of them. */
const SIGNS_IN_LINES: Partial<Record<CodeKey, CodeKey>> = {
  'xid-154': 'recovery_action',
  rm_init_adapter_failed: 'gpu_missing',
};
const MAX_GPUS = 64;
const MAX_FINDINGS = 32;

/** An Xid asks for what the driver has named for its GPU. */
export function underDriver<Finding extends Rated>(finding: Finding, named: string | undefined): Finding {
  const gives = finding.action && !finding.named && finding.key.startsWith('xid-');
  return gives && (named === RESET || named === REBOOT) ? { ...finding, action: named } : finding;
}

/** Books a fatal finding. Returns the earlier ones that it gives another action. */
export function noteLogged(faults: GpuFaults, gpu: string, finding: Rated, sequence: number): Rated[] {
  if (!faults[gpu] && Object.keys(faults).length >= MAX_GPUS) return [];
  const logged = (faults[gpu] ??= { findings: [], sequence, signs: [] });
  const isAnother = (other: Rated): boolean => other.key !== finding.key || subjectOf(other) !== subjectOf(finding);
  logged.findings = [...logged.findings.filter(isAnother), finding].slice(-MAX_FINDINGS);
  logged.sequence = sequence;
  addSign(logged, SIGNS_IN_LINES[finding.key]);
  return finding.key === 'xid-154' ? noteNamed(logged, finding.action) : [];
}

/**
 * A GPU is mended once a state that showed it unwell shows it well, and no other objects. A state that was well all
 * along proves nothing, since many Xids leave no trace in it. `sequence` is how far the log was read when the look began.
 */
export function judgeLogged(
  faults: GpuFaults,
  observations: Observation[],
  sequence: number,
): { mended: string[]; changed: Rated[] } {
  const [mended, changed]: [string[], Rated[]] = [[], []];
  for (const [gpu, logged] of Object.entries(faults)) {
    const states = observations.filter((seen) => seen.gpu === gpu && !seen.isUnseen && SIGNS.includes(seen.key));
    const bad = states.filter((seen) => seen.bad);
    for (const { key, named } of bad) {
      addSign(logged, key);
      if (named) changed.push(...noteNamed(logged, named));
    }
    const isShownWell = logged.signs.length > 0 && logged.signs.every((sign) => states.some(({ key }) => key === sign));
    if (bad.length > 0 || !isShownWell || logged.sequence > sequence) continue;
    delete faults[gpu];
    mended.push(gpu);
  }
  return { mended, changed };
}

function addSign(logged: Logged, sign: CodeKey | undefined): void {
  if (sign && !logged.signs.includes(sign)) logged.signs.push(sign);
}

function noteNamed(logged: Logged, named: string | undefined): Rated[] {
  const before = logged.findings;
  logged.named = named;
  logged.findings = before.map((finding) => underDriver(finding, named));
  return logged.findings.filter((finding, index) => finding.action !== before[index]?.action);
}
