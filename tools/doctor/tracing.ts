import { messageOf } from '../../core/text.js';
import { traceTarget } from '../../platform/telemetry/trace-target.js';
import { ok, warn, type Finding } from './finding.js';

export function examineTracing(env: NodeJS.ProcessEnv): Finding[] {
  try {
    const target = traceTarget(env);
    return target
      ? [{ check: 'tracing', ...ok(`spans are sent by ${target.protocol}; the collector is not called`) }]
      : [];
  } catch (error) {
    return [{ check: 'tracing', ...warn(`off, because ${messageOf(error)}`) }];
  }
}
