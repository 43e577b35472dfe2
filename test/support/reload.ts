import type { Config } from './lazaret.js';
import type { Rig } from './rig.js';
import { until } from './until.js';

/** Replaces the config with one that differs, and waits until `serve` has applied it. */
export async function reload(rig: Rig, config: Config) {
  const applied = async () =>
    /lazaret_config_reloads_total\{result="applied"\} (\d+)/.exec(await rig.metrics())?.[1] ?? '0';
  const before = await applied();
  await rig.rewriteConfig(config);
  await until('the config to be applied', async () => (await applied()) !== before);
}
