import { collectDefaultMetrics, Registry } from 'prom-client';
import { metrics, registry } from './metrics.js';

/** Of the library's defaults only CPU, memory and file descriptors are kept. Others gain series as the process runs. */
export function exportProcessMetrics(version: string, role: string): void {
  metrics.info.set({ version, role }, 1);
  const defaults = new Registry();
  collectDefaultMetrics({ register: defaults, eventLoopMonitoringPrecision: 1000 });
  for (const { name } of defaults.getMetricsAsArray()) {
    const metric = defaults.getSingleMetric(name);
    if (metric && name.startsWith('process_')) registry.registerMetric(metric);
  }
}
