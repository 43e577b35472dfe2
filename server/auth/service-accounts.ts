import type { AuthSettings } from '../../config/sections/auth.js';
import { matchesGlob } from '../../core/selector.js';
import { Refusal, type Sender } from './sender.js';
import { flawIn, type Review } from './token-reviews.js';

/** What the bearer of a Kubernetes token may send. */
export function judgeReview(review: Review, settings: AuthSettings['serviceAccounts']): Sender | Refusal {
  const flaw = flawIn(review, settings.audiences);
  if (flaw) return flaw;
  const { user } = review;
  const [, namespace, account] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user?.username ?? '') ?? [];
  if (!account) return new Refusal(403, 'the token is not that of a service account');

  const name = `${namespace}/${account}`;
  const isIn = (list: string[]): boolean => list.some((glob) => matchesGlob(glob, name));
  const claim = (key: string): string | undefined => user?.extra?.[`authentication.kubernetes.io/${key}`]?.[0];
  const sender = { name, mayForce: isIn(settings.force), podUid: claim('pod-uid') };
  if (isIn(settings.anyNode)) return { ...sender, nodes: ['*'] };
  if (!isIn(settings.ownNode)) return new Refusal(403, `${name} is not in auth.serviceAccounts.ownNode or anyNode`);

  const ownNode = claim('node-name');
  if (ownNode) return { ...sender, nodes: [ownNode], ownNode };
  return new Refusal(403, `the token of ${name} names no node; project it into a pod, on Kubernetes 1.30 or later`);
}
