import type { ProviderRequest } from '../../core/repair/request.js';
import { fillTemplate, type TemplateValues } from '../../core/template.js';
import type { Collection } from '../../platform/kube/paths.js';
import { metadataFor, requestLabels, type TemplateMetadata } from './objects.js';
import type { RequestFor } from './provider.js';

const KEEP_FINISHED_SECONDS = 86_400;

/** The Job of a request. It always runs in Lazaret's namespace, where drains know it for ours. */
export function manifestOf(request: RequestFor<'job'>): object {
  const manifest = fillTemplate(request.task.template, request.values);
  const { template: pod = {}, ...spec } = manifest.spec as JobSpec;
  const { containers, initContainers } = (request.task.template.spec as JobSpec).template?.spec ?? {};
  const filled = (written?: object[]): object[] | undefined =>
    fillTemplate(written, withoutExpansion(request.values))?.map((container) => ({
      // The pod's status then holds the last lines of a failure, which needs no right to read logs.
      terminationMessagePolicy: 'FallbackToLogsOnError',
      ...container,
    }));
  const template = {
    metadata: { ...pod.metadata, labels: { ...pod.metadata?.labels, ...requestLabels(request) } },
    spec: {
      tolerations: [{ operator: 'Exists' }],
      ...pod.spec,
      containers: filled(containers),
      initContainers: filled(initContainers),
      nodeName: request.values.node,
      restartPolicy: 'Never',
    },
  };
  // A second pod would be a second repair.
  const once = { backoffLimit: 0, completions: 1, parallelism: 1 };
  return {
    metadata: metadataFor(request, manifest.metadata as TemplateMetadata | undefined),
    spec: {
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
      ...once,
      ...spec,
      ...(request.purpose === 'repair' && once),
      template,
    },
  };
}

interface JobSpec {
  template?: { metadata?: TemplateMetadata; spec?: { containers?: object[]; initContainers?: object[] } };
}

/** The kubelet expands `$(NAME)` in a container's command and environment, and reads `$$` as `$`. */
function withoutExpansion(values: TemplateValues): TemplateValues {
  return JSON.parse(JSON.stringify(values).replaceAll('$', () => '$$')) as TemplateValues;
}

export function jobsOf({ values }: ProviderRequest): Collection {
  return { apiVersion: 'batch/v1', plural: 'jobs', namespace: values.namespace };
}
