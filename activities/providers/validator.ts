import { blockers } from '../../validator/report.js';
import { validate } from '../../validator/validate.js';
import { Inconclusive, type Provider } from './provider.js';

/**
 * The per-node checks of `lazaret validate`. They change nothing and keep no state, so each look simply runs them,
 * with the settings as they are then.
 */
export const validator: Provider<'validator'> = {
  send: () => Promise.resolve(undefined),
  withdraw: () => Promise.resolve(),

  async observe(request, { kube, signal, policy }) {
    if (request.withdrawal) return { state: 'absent' };
    if (request.state === 'intended') return { state: 'running' };
    const { node, namespace } = request.values;
    const report = await validate({ kube, signal, namespace, node, task: request.name, settings: policy().validation });
    const problems = blockers(report.checks);
    // Only a failure that is the node's own is worth another repair.
    const own = problems.filter(({ nodes }) => nodes?.includes(node));
    if (own.length > 0) return { state: 'failed', why: own.map(({ message }) => message).join('; ') };
    const [doubt] = problems;
    if (doubt) throw new Inconclusive(`the node cannot be verified: ${doubt.message}; ${doubt.remedy}`);
    return { state: 'succeeded' };
  },
};
