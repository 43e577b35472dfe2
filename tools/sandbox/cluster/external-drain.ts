import type { Resource } from '../../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import type { Simulation } from './simulation.js';
import { condition, isOpen, timestamp } from './status.js';
import { succeeds } from './verdict.js';

/** Stands for another scheduler, such as Slurm, that is asked to empty a node. It touches no pods. */
export function startExternalDrain(simulation: Simulation): void {
  const kind = KINDS.DrainRequest;
  simulation.control<Resource>({
    kind,
    wants: isOpen,
    async run(task, request) {
      await task.setStatus(kind, request, { conditions: [condition('Drained', 'Unknown', 'Draining')] });
      const drained = await succeeds(task, String(request.spec?.nodeName), 'external-drain');
      const conditions = [condition('Drained', drained, drained ? 'Succeeded' : 'Failed')];
      await task.setStatus(kind, request, { conditions, completionTime: timestamp() });
    },
  });
}
