import { afterEach, describe, expect, it, vi } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { AuthSettings } from '../../config/sections/auth.js';
import { Authenticator } from '../../server/auth/authenticator.js';
import { judgeReview } from '../../server/auth/service-accounts.js';

const settingsOf = (auth: object) => parseConfig({ auth: { mode: 'token', ...auth } }).auth as AuthSettings;

afterEach(() => void vi.unstubAllEnvs());

it.each([
  ['for no audience in particular', { user: { username: 'system:serviceaccount:nvsentinel:a' } }, 401],
  ['of a person', { audiences: ['lazaret'], user: { username: 'nvsentinel/a' } }, 403],
])('a token that Kubernetes accepts is still refused if it is %s', (_what, review, status) => {
  const { serviceAccounts } = settingsOf({ serviceAccounts: { anyNode: ['*/*'] } });
  expect(judgeReview({ authenticated: true, ...review }, serviceAccounts)).toMatchObject({ status });
});

describe('static tokens alone', () => {
  const open = () =>
    Authenticator.open(
      settingsOf({ serviceAccounts: { ownNode: [] }, staticTokens: { a: { secretEnv: 'TOKEN' } } }),
      '/no/kubeconfig',
    );

  it('need no cluster', async () => {
    vi.stubEnv('TOKEN', 'sixteen-characters\n');
    expect(await (await open()).identify('bearer sixteen-characters')).toMatchObject({
      name: 'the token a',
      mayForce: false,
    });
  });

  it.each([
    ['', '$TOKEN holds no token'],
    ['hunter2', 'each line of $TOKEN must be a token of 16 or more ASCII characters, without spaces'],
  ])('stop the start when the token is %j', async (token, cause) => {
    vi.stubEnv('TOKEN', token);
    await expect(open()).rejects.toHaveProperty('message', `auth.staticTokens.a: ${cause}`);
  });

  it('are a mistake with mode none', () => {
    expect(() => settingsOf({ mode: 'none', staticTokens: { a: { secretEnv: 'TOKEN' } } })).toThrow(
      'would guard nothing',
    );
  });
});
