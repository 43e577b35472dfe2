import { PERSON, REBOOT, RESET } from '../../core/detection/code.js';
import type { NamedCode } from '../../core/detection/codes.js';
import { plural } from '../../core/text.js';
import type { GpuIdentity, Observation } from '../finding.js';
import type { Field, GpuState } from './smi-output.js';

export function identityOf({ values }: GpuState): GpuIdentity {
  return { uuid: values.uuid?.[0], serial: values.serial?.[0] };
}

/** What one look at a GPU says, with no knowledge of its past or its peers. */
export function observeGpu(state: GpuState): Observation[] {
  const { address: gpu, values } = state;
  const has = (field: Field, pattern: RegExp): boolean => values[field]?.some((value) => pattern.test(value)) ?? false;
  const where = (field: Field, key: NamedCode, bad: boolean, text: string): Observation[] =>
    values[field] ? [{ key, gpu, bad, text }] : [];

  const errors = (values.uncorrectable ?? []).reduce((sum, count) => sum + (Number(count) || 0), 0);
  const [thermal, brake] = [has('thermalSlowdown', /^Active/), has('powerBrake', /^Active/)];
  const slowdown = ['HW Slowdown is active', thermal && 'for heat', brake && 'by the power brake'].filter(Boolean);
  // The status means nothing until the GPU has tried to join.
  const hasJoined = has('fabricState', /^Completed/);
  const fabric = `fabric: ${[values.fabricState, values.fabricStatus, values.fabricHealth].filter(Boolean).join(', ')}`;
  const isBroken =
    has('fabricStatus', /^(?!Success)/) || has('fabricHealth', /^Unhealthy/) || has('fabricRoute', /^True/);
  const isDegraded = has('fabricHealth', /^Limited/) || has('fabricBandwidth', /^Degraded/);
  return [
    ...recovery(state),
    ...where('uncorrectable', 'ecc_uncorrectable', errors > 0, plural(errors, 'volatile uncorrectable ECC error')),
    ...where('remapPending', 'remap_pending', has('remapPending', /^Yes/), 'a remapping or retirement is pending'),
    ...where('remapFailed', 'remap_failed', has('remapFailed', /^Yes/), 'a remapping has failed'),
    ...where('sramThreshold', 'sram_threshold_exceeded', has('sramThreshold', /^Yes/), 'SRAM Threshold Exceeded: Yes'),
    ...where('slowdown', 'hw_slowdown', has('slowdown', /^Active/) || thermal || brake, slowdown.join(', ')),
    ...where('fabricState', 'fabric_not_ready', !hasJoined, fabric),
    ...(hasJoined ? where('fabricState', 'fabric_failed', isBroken, fabric) : []),
    ...(hasJoined ? where('fabricState', 'fabric_degraded', isDegraded, fabric) : []),
  ];
}

/** Drivers from 565 on name an action. Some before them have two flags. */
function recovery({ address: gpu, values, requiresReset }: GpuState): Observation[] {
  const [word = ''] = values.recoveryAction ?? [];
  const named = actionIn(word);
  if (named) return [{ key: 'recovery_action', gpu, bad: true, named, text: `GPU Recovery Action: ${word}` }];
  if (requiresReset || values.resetRequired?.includes('Yes')) {
    return [{ key: 'recovery_action', gpu, bad: true, named: RESET, text: 'the driver says that a reset is required' }];
  }
  const isWell = word === 'None' || (word === '' && values.resetRequired !== undefined);
  return isWell ? [{ key: 'recovery_action', gpu, bad: false, text: '' }] : [];
}

function actionIn(word: string): string | undefined {
  if (/reboot/i.test(word)) return REBOOT;
  if (/reset|FLR/i.test(word)) return RESET;
  return /P2P|IMEX/i.test(word) ? PERSON : undefined;
}
