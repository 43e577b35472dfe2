import type { Context } from '../../activities/context.js';
import type { ValidationSettings } from '../../core/validation.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { readResetTime, readSummary, type Summary } from '../../validator/summary.js';
import { checksFor } from '../../validator/validate.js';

type Source = Pick<Context, 'kube' | 'namespace' | 'policy'>;

/** Returns one pass of showing the validator's summary as gauges. They outlive its ConfigMap, until a reset. */
export function validationProjection({ kube, namespace, policy }: Source): () => Promise<void> {
  let shown: Summary | undefined;
  return async () => {
    const place = { kube, namespace, settings: policy().validation };
    // The series are there from the start, also if the summary cannot be read.
    if (!shown) show(shown, place.settings);
    const [summary = shown, resetAt] = await Promise.all([readSummary(place), readResetTime(place)]);
    shown = summary && Date.parse(summary.ranAt) >= resetAt ? summary : undefined;
    show(shown, place.settings);
  };
}

function show(summary: Summary | undefined, settings: ValidationSettings): void {
  const { validationChecks, validationEndpoints, validationPairs } = metrics;
  for (const gauge of [validationChecks, validationEndpoints, validationPairs]) gauge.reset();
  metrics.validationReady.set(Number(summary?.verdictReady ?? false));
  metrics.validationRanAt.set(summary ? Date.parse(summary.ranAt) / 1000 : 0);
  metrics.validationDuration.set(summary?.durationSeconds ?? 0);
  if (!summary) {
    for (const check of checksFor({ settings })) if (!settings.skip.includes(check)) validationChecks.set({ check }, 0);
    return;
  }

  for (const [check, passed] of Object.entries(summary.checks)) validationChecks.set({ check }, Number(passed));
  for (const [endpoint, { reachable, critical }] of Object.entries(summary.endpoints)) {
    validationEndpoints.set({ endpoint, critical: String(critical) }, Number(reachable));
  }
  for (const [pair, directions] of Object.entries(summary.netpolPairs)) {
    for (const [direction, sides] of Object.entries(directions)) {
      for (const [side, passed] of Object.entries(sides)) {
        validationPairs.set({ pair, direction, policy_side: side }, Number(passed));
      }
    }
  }
}
