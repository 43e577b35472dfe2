import { LRUCache } from 'lru-cache';
import { clip, digest, messageOf } from '../../core/text.js';
import { FairGate } from '../../platform/fair-gate.js';
import type { Kube } from '../../platform/kube/api.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { Refusal } from './sender.js';

export interface Review {
  authenticated?: boolean;
  audiences?: string[];
  error?: string;
  user?: { username?: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
}

interface Terms {
  audiences: string[];
  cacheFor: number;
}

const REVIEWS = '/apis/authentication.k8s.io/v1/tokenreviews';
const MAX_CACHED = 100_000;
/** By the caller's address, so that a flood of made-up tokens holds up no true one from elsewhere. */
const REVIEWS_AT_ONCE = { total: 32, share: 8 };
const MAX_WAITING = 1000;
const REFUSAL_CACHE_MS = 5000;

/** Has the API server check tokens, and remembers for a short time what `judge` makes of its answers. */
export class TokenReviews<Bearer extends object> {
  private readonly verdicts = new LRUCache<string, Bearer | Refusal>({ max: MAX_CACHED });
  private readonly underReview = new Map<string, Promise<Bearer | Refusal>>();
  private readonly gate = new FairGate(REVIEWS_AT_ONCE);
  private readonly report = failureLog('token review');

  constructor(
    private readonly kube: Kube,
    private readonly terms: Terms,
    private readonly judge: (review: Review) => Bearer | Refusal | Promise<Bearer | Refusal>,
  ) {}

  async bearerOf(token: string, address: string): Promise<Bearer> {
    const key = digest(token, 64);
    const verdict =
      this.verdicts.get(key) ?? (await (this.underReview.get(key) ?? this.startReview(key, token, address)));
    if (verdict instanceof Refusal) throw verdict;
    return verdict;
  }

  close(): void {
    this.kube.close();
  }

  private startReview(key: string, token: string, address: string): Promise<Bearer | Refusal> {
    if (this.gate.waitingIn(address) >= MAX_WAITING) throw new Refusal(503, 'too many tokens to check; try again');
    const review = this.gate.run(address, 1, () => this.review(key, token)).finally(() => this.underReview.delete(key));
    this.underReview.set(key, review);
    return review;
  }

  private async review(key: string, token: string): Promise<Bearer | Refusal> {
    const { audiences, cacheFor } = this.terms;
    const withoutToken = (text: string): string => text.replaceAll(token, '***');
    try {
      const { status } = await this.kube.create<{ status: Review }>(REVIEWS, { spec: { token, audiences } });
      const verdict = await this.judge({ ...status, error: status.error && withoutToken(status.error) });
      const ttl = verdict instanceof Refusal ? Math.min(cacheFor, REFUSAL_CACHE_MS) : cacheFor;
      if (ttl > 0) this.verdicts.set(key, verdict, { ttl });
      return verdict;
    } catch (error) {
      this.report(withoutToken(messageOf(error)));
      return new Refusal(503, 'the token cannot be checked with Kubernetes just now; try again');
    }
  }
}

/** Undefined for a good token that is meant for us. */
export function flawIn({ authenticated, audiences, error }: Review, ours: string[]): Refusal | undefined {
  if (!authenticated) return new Refusal(401, `Kubernetes rejects the token: ${clip(error ?? 'no reason given', 300)}`);
  // An authenticator that knows no audiences accepts any token of the API server's own.
  if (audiences?.some((audience) => ours.includes(audience))) return undefined;
  return new Refusal(401, `the token is not for the audience ${ours.join(' or ')}`);
}
