import { reviewsTokens, type AuthSettings } from '../../config/sections/auth.js';
import { Refusal, type Sender } from './sender.js';
import { ServiceAccounts } from './service-accounts.js';
import { StaticTokens } from './static-tokens.js';

const ANYONE: Sender = { name: 'anyone', nodes: ['*'], mayForce: true };

const BEARER = /^bearer +(\S+) *$/i;
const JSON_WEB_TOKEN = /^[\w-]+\.[\w-]+\.[\w-]+$/;

/** Tells who is calling, the same for gRPC and HTTP. No error of its holds a token. */
export class Authenticator {
  private constructor(
    private readonly settings: AuthSettings | undefined,
    private readonly staticTokens: StaticTokens,
    private readonly accounts?: ServiceAccounts,
  ) {}

  static async open(settings: AuthSettings | undefined, kubeconfig: string | undefined): Promise<Authenticator> {
    if (settings?.mode !== 'token') return new Authenticator(undefined, new StaticTokens({}));
    const staticTokens = new StaticTokens(settings.staticTokens);
    await staticTokens.load();
    if (!reviewsTokens(settings)) return new Authenticator(settings, staticTokens);
    // With connections of its own, a flood of tokens cannot hold up a repair.
    const { openKube } = await import('../../platform/kube/kubeconfig.js');
    const accounts = new ServiceAccounts(openKube(kubeconfig), settings.serviceAccounts);
    return new Authenticator(settings, staticTokens, accounts);
  }

  /** Takes the value of the `authorization` header. Throws a `Refusal`. */
  async identify(authorization: string | undefined, { onSocket = false, address = '' } = {}): Promise<Sender> {
    if (!this.settings) return ANYONE;
    const ownNode = this.settings.socketNode;
    if (authorization === undefined && onSocket && ownNode) {
      return { name: 'a caller with no token', nodes: [ownNode], ownNode, mayForce: false };
    }
    const token = BEARER.exec(authorization ?? '')?.[1];
    if (!token) throw new Refusal(401, 'a token is required: send the header "Authorization: Bearer <token>"');

    const sender = this.staticTokens.senderOf(token);
    if (sender) return sender;
    // Anything else may be a secret that was meant for another service, and is not passed on.
    if (this.accounts && JSON_WEB_TOKEN.test(token)) return this.accounts.senderOf(token, address);
    if (this.staticTokens.complete) throw new Refusal(401, 'the token is not known');
    throw new Refusal(503, 'the token cannot be checked just now; try again');
  }

  reload(): Promise<void> {
    return this.staticTokens.load();
  }

  close(): void {
    this.accounts?.close();
  }
}
