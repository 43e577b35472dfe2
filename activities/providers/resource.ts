import { conditionOf, type Resource } from '../../core/kubernetes.js';
import type { StatusCheck } from '../../core/policy.js';
import { fillTemplate } from '../../core/template.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import { describeCondition, metadataFor, type TemplateMetadata } from './objects.js';
import type { RequestFor, Provider, Tools } from './provider.js';

/** Any custom resource, made from a template, whose controller reports through conditions or a phase. */
export const resource: Provider<'resource'> = {
  async send(request, tools) {
    const manifest = fillTemplate(request.task.template, request.values);
    const metadata = metadataFor(request, manifest.metadata as TemplateMetadata | undefined);
    await tools.kube.createOnce(
      pathOf(await homeOf(request, tools)),
      { ...manifest, metadata },
      { signal: tools.signal },
    );
  },

  async observe(request, tools) {
    const found = await tools.kube.find<Resource>(pathOf(await homeOf(request, tools), request.name), {
      signal: tools.signal,
    });
    if (!found) return { state: 'absent' };
    if (firstMet(request.task.success, found)) return { state: 'succeeded' };
    const why = firstMet(request.task.failure, found) ?? (found.status?.completionTime && whyItEnded(found));
    return why ? { state: 'failed', why } : { state: 'running' };
  },

  async withdraw(request, tools) {
    const path = pathOf(await homeOf(request, tools), request.name);
    await tools.kube.remove(path, { propagationPolicy: 'Background' }, { signal: tools.signal });
  },

  homeOf,
};

function homeOf({ task, values }: RequestFor<'resource'>, { kube, signal }: Tools): Promise<Collection> {
  const written = fillTemplate(task.template.metadata as TemplateMetadata | undefined, values);
  return collectionOf(
    kube,
    task.template.apiVersion,
    task.template.kind,
    written?.namespace ?? values.namespace,
    signal,
  );
}

function whyItEnded({ status }: Resource): string {
  const unmet = status?.conditions?.find((condition) => condition.status === 'False');
  return `it finished without success${unmet ? `: ${describeCondition(unmet)}` : ''}`;
}

function firstMet(checks: StatusCheck[], found: Resource): string | undefined {
  const met = checks.map((check) => {
    if ('phase' in check) return found.status?.phase === check.phase ? `its phase is ${check.phase}` : undefined;
    const condition = conditionOf(found, check.condition);
    return condition?.status === check.status ? describeCondition(condition) : undefined;
  });
  return met.find(Boolean);
}
