import { LRUCache } from 'lru-cache';
import type { AuthSettings } from '../../config/sections/auth.js';
import { matchesGlob } from '../../core/selector.js';
import { clip, digest, messageOf } from '../../core/text.js';
import { FairGate } from '../../platform/fair-gate.js';
import type { Kube } from '../../platform/kube/api.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { Refusal, type Sender } from './sender.js';

type Settings = AuthSettings['serviceAccounts'];

export interface Review {
  authenticated?: boolean;
  audiences?: string[];
  error?: string;
  user?: { username?: string; extra?: Record<string, string[]> };
}

const REVIEWS = '/apis/authentication.k8s.io/v1/tokenreviews';
const MAX_CACHED = 100_000;
/** By the caller's address, so that a flood of made-up tokens holds up no true one from elsewhere. */
const REVIEWS_AT_ONCE = { total: 32, share: 8 };
const MAX_WAITING = 1000;
const REFUSAL_CACHE_MS = 5000;

/** Has the API server check service-account tokens, and remembers its answers for a short time. */
export class ServiceAccounts {
  private readonly verdicts = new LRUCache<string, Sender | Refusal>({ max: MAX_CACHED });
  private readonly underReview = new Map<string, Promise<Sender | Refusal>>();
  private readonly gate = new FairGate(REVIEWS_AT_ONCE);
  private readonly report = failureLog('token review');

  constructor(
    private readonly kube: Kube,
    private readonly settings: Settings,
  ) {}

  async senderOf(token: string, address: string): Promise<Sender> {
    const key = digest(token, 64);
    const verdict =
      this.verdicts.get(key) ?? (await (this.underReview.get(key) ?? this.startReview(key, token, address)));
    if (verdict instanceof Refusal) throw verdict;
    return verdict;
  }

  close(): void {
    this.kube.close();
  }

  private startReview(key: string, token: string, address: string): Promise<Sender | Refusal> {
    if (this.gate.waitingIn(address) >= MAX_WAITING) throw new Refusal(503, 'too many tokens to check; try again');
    const review = this.gate.run(address, 1, () => this.review(key, token)).finally(() => this.underReview.delete(key));
    this.underReview.set(key, review);
    return review;
  }

  private async review(key: string, token: string): Promise<Sender | Refusal> {
    const { audiences, cacheFor } = this.settings;
    const withoutToken = (text: string): string => text.replaceAll(token, '***');
    try {
      const { status } = await this.kube.create<{ status: Review }>(REVIEWS, { spec: { token, audiences } });
      const verdict = judgeReview({ ...status, error: status.error && withoutToken(status.error) }, this.settings);
      const ttl = verdict instanceof Refusal ? Math.min(cacheFor, REFUSAL_CACHE_MS) : cacheFor;
      if (ttl > 0) this.verdicts.set(key, verdict, { ttl });
      return verdict;
    } catch (error) {
      this.report(withoutToken(messageOf(error)));
      return new Refusal(503, 'the token cannot be checked with Kubernetes just now; try again');
    }
  }
}

export function judgeReview({ authenticated, audiences, error, user }: Review, settings: Settings): Sender | Refusal {
  if (!authenticated) return new Refusal(401, `Kubernetes rejects the token: ${clip(error ?? 'no reason given', 300)}`);
  // An authenticator that knows no audiences accepts any token of the API server's own.
  if (!audiences?.some((audience) => settings.audiences.includes(audience))) {
    return new Refusal(401, `the token is not for the audience ${settings.audiences.join(' or ')}`);
  }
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
