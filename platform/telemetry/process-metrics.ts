import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Outcome } from '../../core/phases.js';
import { metrics, registry } from './metrics.js';

const OUTCOMES: Outcome[] = ['released', 'overridden', 'node-gone', 'no-action'];

/** Of the library's defaults only CPU, memory and file descriptors are kept. Others gain series as the process runs. */
export function exportProcessMetrics(version: string, role: string): void {
  metrics.info.set({ version, role }, 1);
  // Prometheus sees no increase in a series that is born at 1.
  for (const result of ['applied', 'refused']) metrics.configReloads.inc({ result }, 0);
  for (const outcome of OUTCOMES) metrics.episodes.inc({ outcome }, 0);

  const defaults = new Registry();
  collectDefaultMetrics({ register: defaults, eventLoopMonitoringPrecision: 1000 });
  for (const { name } of defaults.getMetricsAsArray()) {
    const metric = defaults.getSingleMetric(name);
    if (metric && name.startsWith('process_')) registry.registerMetric(metric);
  }
}
