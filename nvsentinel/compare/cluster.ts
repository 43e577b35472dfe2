/** What a comparison reads from the cluster. */
import { BUILT_IN_ACTIONS } from '../../config/sections/built-in-actions.js';
import { meets, type Node, type Resource, type StatusCheck, type StringMap } from '../../core/kubernetes.js';
import type { Effect, Policy } from '../../core/policy.js';
import type { Kube } from '../../platform/kube/api.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { KubeError } from '../../platform/kube/errors.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import type { TheirRequest } from './difference.js';

interface Kind {
  apiVersion: string;
  kind: string;
  effect?: Effect;
  failure: StatusCheck[];
}

/** Their templates name a resource after its event. */
const EVENT_ID = /(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])/;

export class Cluster {
  /** What could not be read, for lack of permission. */
  readonly forbidden: string[] = [];

  constructor(private readonly kube: Kube) {}

  /** Whole, but for its status, if `isNeeded`. Of the others only the labels are kept, by which the fleet is counted. */
  async nodes(isNeeded: (node: Node) => boolean): Promise<Map<string, Node>> {
    const nodes = new Map<string, Node>();
    for await (const { items } of this.kube.pages<Node>(nodePath())) {
      for (const node of items) {
        const { managedFields, annotations, ...metadata } = node.metadata as Node['metadata'] & {
          managedFields?: unknown;
        };
        const kept = isNeeded(node)
          ? { metadata: { ...metadata, annotations }, spec: node.spec }
          : { metadata, spec: {} };
        nodes.set(metadata.name, kept);
      }
    }
    return nodes;
  }

  /** Of the janitor's kinds, and of those that our actions make. */
  async requests({ remediation }: Policy): Promise<Map<string, TheirRequest>> {
    const ours = Object.values(remediation.actions).flatMap((action): Kind[] =>
      action.provider === 'resource' ? [{ ...action.template, failure: action.failure }] : [],
    );
    const janitors = Object.values(BUILT_IN_ACTIONS).map(({ template, effect, failure }) => {
      const checks = failure.map((check) => ({ status: 'True', ...check }));
      return { ...template, effect: effect as Effect, failure: checks };
    });
    const kinds = new Map([...ours, ...janitors].map((one: Kind) => [`${one.apiVersion} ${one.kind}`, one]));
    const requests = new Map<string, TheirRequest>();
    for (const kind of kinds.values()) {
      await this.ifAllowed(kind.kind, async () => {
        const path = pathOf(await collectionOf(this.kube, kind.apiVersion, kind.kind, ''));
        for await (const { items } of this.kube.pages<Resource>(path)) {
          for (const resource of items) {
            const [eventId] = EVENT_ID.exec(resource.metadata.name) ?? [];
            if (eventId) requests.set(eventId, requestFrom(resource, kind));
          }
        }
      });
    }
    return requests;
  }

  async isTheirBreakerTripped(): Promise<boolean> {
    const query = { fieldSelector: 'metadata.name=circuit-breaker' };
    const path = pathOf({ apiVersion: 'v1', plural: 'configmaps' });
    const found = await this.ifAllowed('ConfigMap', () => this.kube.list<{ data?: StringMap }>(path, { query }));
    return found?.some(({ data }) => data?.status === 'TRIPPED') ?? false;
  }

  private async ifAllowed<T>(kind: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof KubeError && [403, 404].includes(error.code))) throw error;
      if (error.code === 403) this.forbidden.push(kind);
      return undefined;
    }
  }
}

function requestFrom(resource: Resource, { kind, effect, failure }: Kind): TheirRequest {
  return {
    kind,
    effect,
    createdAt: Date.parse(resource.metadata.creationTimestamp),
    finishedAt: Date.parse(resource.status?.completionTime ?? '') || undefined,
    hasFailed: failure.some((check) => meets(resource, check)),
  };
}
