import type { Config, ServeOptions } from '../support/lazaret.js';
import { ReplicaSet } from './replica-set.js';
import { Replicas } from './replicas.js';
import { onStage, type Run, type Stage } from './stage.js';

export interface Layout {
  stage: Stage;
  replicas: Replicas;
  mongodb: ReplicaSet;
}

/** Runs `play` on what the Helm chart installs, two ingest processes and two workers, over a MongoDB replica set. */
export async function onChartLayout<T>(
  run: Run,
  config: Config,
  play: (layout: Layout) => Promise<T>,
  envOf: { ingest?: ServeOptions['env']; worker?: ServeOptions['env'] } = {},
) {
  await run.servers.kill('mongod');
  const mongodb = await ReplicaSet.start(run.servers);
  const servers = { ...run.servers, mongoUri: mongodb.uri };
  const roles = ['ingest', 'ingest', 'worker', 'worker'] as const;
  const processes = roles.map((role) => ({ role, env: envOf[role] }));
  async function withReplicas(stage: Stage) {
    const replicas = new Replicas(stage, processes);
    try {
      await replicas.untilReady();
      return await play({ stage, replicas, mongodb });
    } finally {
      await replicas.stop();
    }
  }
  return onStage({ ...run, servers }, config, withReplicas, mongodb).finally(() => mongodb.close());
}
