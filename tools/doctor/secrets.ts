import type { Config } from '../../config/schema.js';
import { placeOfSecret, readSecret, type SecretSource } from '../../platform/secrets.js';
import { Certificate } from '../../server/auth/certificate.js';
import { tokensOf } from '../../server/auth/static-tokens.js';
import type { Role } from '../../worker/serve.js';
import { check, fail, ok, type Finding, type Verdict } from './finding.js';
import { webhookSecrets } from './needs.js';

/** Tokens and the certificate are read as `serve` reads them, since a bad one keeps it from starting. */
export function examineSecrets(config: Config, role: Role): Promise<Finding[]> {
  const { staticTokens = {}, tls } = config.auth ?? {};
  return Promise.all([
    ...webhookSecrets(config, role).map(([owner, source]) => check(`secret of ${owner}`, () => judgeSecret(source))),
    ...Object.entries(staticTokens).map(([name, source]) =>
      check(`secret of token ${name}`, () => tokensOf(source).then(() => ok(`in ${placeOfSecret(source)}`))),
    ),
    ...(tls ? [check('certificate', () => Certificate.load(tls).then(() => ok(`in ${tls.certFile}`)))] : []),
  ]);
}

/** A webhook is never called to try it, since its receiver may power-cycle machines. */
async function judgeSecret(source: SecretSource): Promise<Verdict> {
  const place = placeOfSecret(source);
  return (await readSecret(source)) ? ok(`in ${place}`) : fail(`${place} is empty or not set`);
}
