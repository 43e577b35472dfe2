import { ROLES, type Caller, type Role } from '../../core/roles.js';
import type { Kube } from '../../platform/kube/api.js';
import type { Refusal } from './sender.js';
import { flawIn, TokenReviews, type Review } from './token-reviews.js';

/** A monitor's token, which may be for NVSentinel's audience, is no way in. */
const AUDIENCES = ['lazaret'];
/** A role that is given or taken shows soon. */
const LONGEST_CACHE_MS = 10_000;

const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
/** No such kind is installed. RBAC decides on any name. */
const RESOURCE = { group: 'lazaret.dev', resource: 'fleet' };
const VERBS: Record<Role, string> = { viewer: 'view', operator: 'operate', admin: 'administer' };

/** Tells whose Kubernetes token this is, and which role the cluster's RBAC gives them. */
export function clusterRoles(kube: Kube, cacheFor: number): TokenReviews<Caller> {
  const terms = { audiences: AUDIENCES, cacheFor: Math.min(cacheFor, LONGEST_CACHE_MS) };
  const judge = async (review: Review): Promise<Caller | Refusal> =>
    flawIn(review, AUDIENCES) ?? {
      name: review.user?.username ?? '',
      role: await roleOf(kube, review),
      verified: true,
    };
  return new TokenReviews(kube, terms, judge);
}

async function roleOf(
  kube: Kube,
  { user: { username: user, uid, groups, extra } = {} }: Review,
): Promise<Role | undefined> {
  for (const role of ROLES.toReversed()) {
    const spec = { user, uid, groups, extra, resourceAttributes: { ...RESOURCE, verb: VERBS[role] } };
    const { status } = await kube.create<{ status: { allowed: boolean } }>(ACCESS_REVIEWS, { spec });
    if (status.allowed) return role;
  }
  return undefined;
}
