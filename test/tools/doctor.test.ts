import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../config/load.js';
import { permissionsNeeded } from '../../tools/doctor/needs.js';
import { examineSecrets } from '../../tools/doctor/secrets.js';
import { saved } from '../config/support.js';

const withAuth = (auth: object) => parseConfig({ auth: { mode: 'token', ...auth } });

describe('doctor agrees with serve', () => {
  it.each([
    [{}, ['tokenreviews']],
    [{ ownNode: [], anyNode: ['ops/console'] }, ['tokenreviews']],
    [{ ownNode: [] }, []],
  ])('on what ingest needs of the cluster for the accounts %j', (serviceAccounts, resources) => {
    const needed = permissionsNeeded(withAuth({ serviceAccounts }), 'ingest', 'default');
    expect(needed.map(({ resource }) => resource)).toEqual(resources);
  });

  it('on which tokens and certificates can be used', async () => {
    const config = withAuth({
      staticTokens: { good: { secretFile: saved('sixteen-characters') }, short: { secretFile: saved('hunter2') } },
      tls: { certFile: saved('no certificate'), keyFile: saved('no key') },
    });
    expect(await examineSecrets(config, 'ingest')).toMatchObject([
      { check: 'secret of token good', result: 'ok' },
      { check: 'secret of token short', result: 'fail', detail: expect.stringContaining('16 or more') },
      { check: 'certificate', result: 'fail' },
    ]);
  });
});
