import { reviewsTokens, type AuthSettings } from '../../config/sections/auth.js';
import type { Caller } from '../../core/roles.js';
import { clusterRoles } from './cluster-roles.js';
import { ANYONE, Refusal, type Sender } from './sender.js';
import { judgeReview } from './service-accounts.js';
import { StaticTokens, type TokenEntry } from './static-tokens.js';
import { TokenReviews } from './token-reviews.js';

const BEARER = /^bearer +(\S+) *$/i;
const JSON_WEB_TOKEN = /^[\w-]+\.[\w-]+\.[\w-]+$/;

/** Tells who is calling, the same for gRPC and HTTP. No error of its holds a token. */
export class Authenticator {
  private constructor(
    private readonly settings: AuthSettings | undefined,
    private readonly staticTokens: StaticTokens,
    private readonly accounts?: TokenReviews<Sender>,
    private readonly operators?: TokenReviews<Caller>,
  ) {}

  static async open(
    settings: AuthSettings | undefined,
    kubeconfig: string | undefined,
    { forApi = false } = {},
  ): Promise<Authenticator> {
    if (settings?.mode !== 'token') return new Authenticator(undefined, new StaticTokens({}));
    const staticTokens = new StaticTokens(settings.staticTokens);
    await staticTokens.load();
    if (!reviewsTokens(settings) && !forApi) return new Authenticator(settings, staticTokens);
    // With connections of their own, a flood of tokens cannot hold up a repair.
    const { openKube } = await import('../../platform/kube/kubeconfig.js');
    const terms = settings.serviceAccounts;
    return new Authenticator(
      settings,
      staticTokens,
      reviewsTokens(settings)
        ? new TokenReviews<Sender>(openKube(kubeconfig), terms, (review) => judgeReview(review, terms))
        : undefined,
      forApi ? clusterRoles(openKube(kubeconfig), terms.cacheFor) : undefined,
    );
  }

  /** Takes the value of the `authorization` header. Throws a `Refusal`. */
  async identify(authorization: string | undefined, { onSocket = false, address = '' } = {}): Promise<Sender> {
    if (!this.settings) return ANYONE;
    const ownNode = this.settings.socketNode;
    if (authorization === undefined && onSocket && ownNode) {
      return { name: 'a caller with no token', nodes: [ownNode], ownNode, mayForce: false };
    }
    return this.bearerOf(authorization, address, senderWith, this.accounts);
  }

  /** The same for the API. Undefined where there are no tokens. */
  async identifyOperator(authorization: string | undefined, address: string): Promise<Caller | undefined> {
    return this.settings && this.bearerOf(authorization, address, callerWith, this.operators);
  }

  reload(): Promise<void> {
    return this.staticTokens.load();
  }

  close(): void {
    this.accounts?.close();
    this.operators?.close();
  }

  private async bearerOf<Bearer extends object>(
    authorization: string | undefined,
    address: string,
    ofStaticToken: (entry: TokenEntry) => Bearer,
    reviews: TokenReviews<Bearer> | undefined,
  ): Promise<Bearer> {
    const token = BEARER.exec(authorization ?? '')?.[1];
    if (!token) throw new Refusal(401, 'a token is required: send the header "Authorization: Bearer <token>"');

    const entry = this.staticTokens.entryOf(token);
    if (entry) return ofStaticToken(entry);
    // Anything else may be a secret that was meant for another service, and is not passed on.
    if (reviews && JSON_WEB_TOKEN.test(token)) return reviews.bearerOf(token, address);
    if (this.staticTokens.complete) throw new Refusal(401, 'the token is not known');
    throw new Refusal(503, 'the token cannot be checked just now; try again');
  }
}

/** An event can have a node drained and rebooted, which an operator may not order either. */
function senderWith({ name, role, nodes, force }: TokenEntry): Sender {
  if (role === 'sender' || role === 'admin') return { name: `the token ${name}`, nodes, mayForce: force };
  throw new Refusal(403, `the token ${name} has the role ${role}, which is for the API alone and sends no events`);
}

function callerWith({ name, role }: TokenEntry): Caller {
  return { name, role: role === 'sender' ? undefined : role, verified: true };
}
