import type { Resource } from '../../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import type { Simulation } from './simulation.js';
import { isOpen, timestamp } from './status.js';
import { succeeds } from './verdict.js';

/** Serves NVSentinel's ValidationRequest, which passes if all its nodes do. */
export function startValidation(simulation: Simulation): void {
  const kind = KINDS.ValidationRequest;
  simulation.control<Resource>({
    kind,
    wants: isOpen,
    async run(task, request) {
      await task.setStatus(kind, request, { phase: 'Running', startTime: timestamp() });
      const nodes = request.spec?.nodes as { name: string }[];
      const passed = await Promise.all(nodes.map(({ name }) => succeeds(task, name, 'verify')));
      const phase = passed.every(Boolean) ? 'Succeeded' : 'Failed';
      await task.setStatus(kind, request, { phase, completionTime: timestamp() });
    },
  });
}
