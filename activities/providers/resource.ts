import { manifestFor } from '../../config/go-template/manifest.js';
import { TemplateError } from '../../config/go-template/syntax.js';
import type { Resource } from '../../core/kubernetes.js';
import { resetsNamedGpus } from '../../core/repair/devices.js';
import { hasBegun, type Observation } from '../../core/repair/lifecycle.js';
import { fillTemplate } from '../../core/template.js';
import { listSome } from '../../core/text.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import type { KnownController } from './controller.js';
import { janitor, JANITOR_KINDS } from './janitor.js';
import { lifecycleManager } from './lifecycle-manager.js';
import { metadataFor, REHEARSAL, STRICT, type TemplateMetadata } from './objects.js';
import { Inconclusive, type Declined, type Provider, type RequestFor, type Tools } from './provider.js';
import { readStatus } from './status-checks.js';

type ResourceRequest = RequestFor<'resource'>;

/** By API group and kind. */
const KNOWN_CONTROLLERS = new Map<string, KnownController>([
  ...JANITOR_KINDS.map((kind) => [`janitor.dgxc.nvidia.com ${kind}`, janitor] as const),
  ['nvsentinel.nvidia.com ValidationRequest', lifecycleManager],
]);

/** Any custom resource, made from a template, whose controller reports through conditions or a phase. */
export const resource: Provider<'resource'> = {
  async send(request, tools) {
    const path = pathOf(await homeOf(request, tools));
    try {
      if (missesItsDevice(request)) return { state: 'unfit', why: 'its template gives a reset that names no GPU' };
      if (request.effect === 'gpu-reset') await checkGpusSurvive(request, tools);
      await tools.kube.createOnce(path, bodyOf(request), { query: STRICT, signal: tools.signal });
      return undefined;
    } catch (error) {
      if (error instanceof TemplateError) return { state: 'refused', why: `its template fails: ${error.message}` };
      if (!(error instanceof KubeError)) throw error;
      if (error.reason === 'AlreadyExists') return undefined;
      const meaning = controllerOf(request)?.readRefusal?.(error, request) ?? unfitFor(error, request);
      if (!meaning) throw error;
      return meaning === 'exists' ? undefined : meaning;
    }
  },

  async observe(request, tools) {
    const found = await find(request, tools);
    if (!found) return (await controllerOf(request)?.afterDeletion?.(request, tools)) ?? { state: 'absent' };
    const seen = await read(found, request, tools);
    if (!found.metadata.finalizers?.length || seen.state === 'not-begun') return seen;
    // A finalizer stands for something that is yet to be undone on the node, as a GPU's services that are switched off.
    if (request.withdrawal) return seen.state === 'busy' ? { ...seen, queued: true } : { state: 'running' };
    const fellShort = ['failed', 'unfit', 'refused'].includes(seen.state);
    return { ...seen, leftover: request.purpose === 'repair' && fellShort ? true : undefined };
  },

  async withdraw(request, tools) {
    let preconditions: object | undefined;
    // Should it begin just now, its object must stay to tell of that.
    if (request.stall && request.finishedAt === undefined) {
      const found = await find(request, tools);
      if (!found || hasBegun(await read(found, request, tools))) return;
      preconditions = { resourceVersion: found.metadata.resourceVersion };
    }
    const path = pathOf(await homeOf(request, tools), request.name);
    await tools.kube
      .remove(path, { propagationPolicy: 'Background', preconditions }, { signal: tools.signal })
      .catch(unlessChanged);
  },

  async rehearse(request, tools) {
    try {
      await dryRun(request, tools);
      return undefined;
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      const controller = controllerOf(request);
      if (controller?.excludesNode?.(error)) return { state: 'refused', why: error.detail };
      const meaning = controller?.readRefusal?.(error, request);
      if (!meaning) throw error;
      return meaning === 'exists' ? undefined : meaning;
    }
  },

  homeOf,
  uncordonsOnWithdrawal: (request) => !!controllerOf(request)?.uncordonsOnWithdrawal,
};

async function find(request: ResourceRequest, tools: Tools): Promise<Resource | undefined> {
  return tools.kube.find<Resource>(pathOf(await homeOf(request, tools), request.name), { signal: tools.signal });
}

async function read(found: Resource, request: ResourceRequest, tools: Tools): Promise<Observation> {
  const checked = readStatus(found, request.task);
  return (await controllerOf(request)?.read(found, checked, request, tools)) ?? checked;
}

function unlessChanged(error: unknown): void {
  if (!(error instanceof KubeError && error.code === 409)) throw error;
}

function controllerOf({ task: { template } }: ResourceRequest): KnownController | undefined {
  return KNOWN_CONTROLLERS.get(`${template.apiVersion.split('/')[0]} ${template.kind}`);
}

function bodyOf(request: ResourceRequest): object {
  const manifest = manifestFor(request.task, request.values);
  return { ...manifest, metadata: metadataFor(request, manifest.metadata as TemplateMetadata | undefined) };
}

/** A Go template may leave the device out by a condition of its own, and a reset would then take every GPU. */
function missesItsDevice(request: ResourceRequest): boolean {
  const { task, values } = request;
  const devices = [...values.gpuUuids, ...values.pciBusIds];
  if (!task.goTemplate || devices.length === 0 || !resetsNamedGpus(task)) return false;
  const written = JSON.stringify(manifestFor(task, values).spec ?? {});
  return !devices.some((device) => written.includes(device));
}

async function dryRun(request: ResourceRequest, tools: Tools): Promise<Resource> {
  return tools.kube.create(pathOf(await homeOf(request, tools)), bodyOf(request), {
    query: REHEARSAL,
    signal: tools.signal,
  });
}

/** Only its own GPUs were drained, so a reset that admission control widens must never be created. */
async function checkGpusSurvive(request: ResourceRequest, tools: Tools): Promise<void> {
  const written = JSON.stringify(bodyOf(request));
  const named = request.values.gpuUuids.filter((uuid) => written.includes(uuid));
  const admitted =
    named.length > 0 ? JSON.stringify(await dryRun(request, tools).then(({ spec, metadata }) => [spec, metadata])) : '';
  const lost = named.filter((uuid) => !admitted.includes(uuid));
  if (lost.length > 0)
    throw new Inconclusive(`admission control strips ${listSome(lost, 3)} from the ${request.task.template.kind}`);
}

/** The schema objects to a device that the fault names, and not to the template. */
function unfitFor(error: KubeError, { values }: ResourceRequest): Declined | undefined {
  const devices = [...values.gpuUuids, ...values.pciBusIds];
  const unfit =
    error.code === 422 && devices.some((device) => error.detail.includes(`Invalid value: ${JSON.stringify(device)}`));
  return unfit ? { state: 'unfit', why: error.detail } : undefined;
}

function homeOf({ task, values }: ResourceRequest, { kube, signal }: Tools): Promise<Collection> {
  const written = fillTemplate(task.template.metadata as TemplateMetadata | undefined, values);
  return collectionOf(
    kube,
    task.template.apiVersion,
    task.template.kind,
    written?.namespace ?? values.namespace,
    signal,
  );
}
