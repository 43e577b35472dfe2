import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { afterAll, beforeAll, test } from 'vitest';
import { freePort, LOOPBACK } from '../../tools/sandbox/servers/index.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

let rig: Rig;
/** It takes connections, and never answers. */
const mute = createServer((socket) => socket.on('error', () => undefined).unref());
const muteAddress = () => `${LOOPBACK}:${(mute.address() as AddressInfo).port}`;

beforeAll(async () => {
  rig = await startRig({}, { serve: false });
  await once(mute.listen(0, LOOPBACK), 'listening');
});
afterAll(async () => {
  mute.close();
  await rig.close();
});

const OBSTACLES = {
  'MongoDB is down': async () => [{ LAZARET_MONGODB_URI: `mongodb://${LOOPBACK}:${await freePort()}` }, 'MongoDB'],
  'MongoDB does not answer': async () => [{ LAZARET_MONGODB_URI: `mongodb://${muteAddress()}` }, 'MongoDB'],
  'its port is taken': async () => [{ LAZARET_LISTEN_HTTP: muteAddress() }, muteAddress()],
} satisfies Record<string, () => Promise<[NodeJS.ProcessEnv, string]>>;

const cases = (['all', 'ingest', 'worker'] as const).flatMap((role) =>
  Object.entries(OBSTACLES).map(([obstacle, prepare]) => ({ role, obstacle, prepare })),
);

test.concurrent.for(cases)('serve as $role exits with 1 if $obstacle', async ({ role, prepare }, { expect }) => {
  const [env, cause] = await prepare();
  const serve = await rig.startServe({ role, env, wait: false });
  await until('serve to exit', () => !serve.running);
  expect(await serve.exited).toEqual({ code: 1, signal: null });
  expect(serve.logs(2)).toMatch(new RegExp(`^lazaret: .*${cause}`, 'm'));
});
