import { importNvsentinel } from '../../../nvsentinel/import/import.js';
import { merged } from '../../../platform/mapping.js';
import type { SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import type { Config } from '../../support/lazaret.js';
import { startJanitor } from '../janitor.js';
import { prepareStage } from '../stage.js';
import type { TheirConfig } from './config.js';
import { installNvsentinel, PROGRAMS } from './index.js';

interface Options {
  theirs?: TheirConfig;
  /** Laid over the config that is imported from theirs. */
  ours?: Config;
  /** True runs the real janitor, in place of the stand-in. */
  realJanitor?: boolean;
}

export type BesideNvsentinel = Awaited<ReturnType<typeof startBesideNvsentinel>>;

/**
 * Their four programs, and Lazaret following their store, on one cluster that has the GPU node `spare`. The simulated
 * GPU monitor reports to their connector. All end with the file.
 */
export async function startBesideNvsentinel({ theirs, ours = { dryRun: true }, realJanitor }: Options = {}) {
  const peers = [...PROGRAMS, ...(realJanitor ? (['janitor'] as const) : [])];
  const prepared = await prepareStage(peers, { replicaSet: true });
  const nvsentinel = await installNvsentinel({ servers: prepared.servers, atEnd: prepared.onClose }, theirs);
  prepared.showOnFailure(nvsentinel);

  /** What `lazaret config import` makes of their present files, with their store, and with `settings` over it. */
  function importedConfig(settings: Config = {}) {
    const store = { uri: prepared.servers.mongoUri };
    return merged(merged(importNvsentinel(nvsentinel.files).config, { nvsentinel: { store } }), settings);
  }

  const stage = await prepared.startRig(importedConfig(ours), {
    without: realJanitor ? ['janitor'] : [],
    monitorSends: async (events) => void (await nvsentinel.send(...(events as SandboxEvent[]))),
  });
  await stage.rig.addNode('spare');
  const janitor = realJanitor ? await startJanitor(stage) : undefined;
  await nvsentinel.start();
  return { rig: stage.rig, nvsentinel, janitor, importedConfig };
}
