import { beforeAll } from 'vitest';
import { gpuResetCases } from '../support/neighbours/gpu-reset-cases.js';
import { janitorCases } from '../support/neighbours/janitor-cases.js';
import { janitorModeCases } from '../support/neighbours/janitor-mode-cases.js';
import { configWith, JANITOR_ACTIONS } from '../support/neighbours/setting.js';
import { startJanitor } from './janitor.js';
import { startStage, type Stage } from './stage.js';

let stage: Stage;
let janitor: Awaited<ReturnType<typeof startJanitor>>;

beforeAll(async () => {
  stage = await startStage('janitor', configWith(JANITOR_ACTIONS), { without: ['janitor'] });
  janitor = await startJanitor(stage);
});

janitorCases(() => stage.rig);
gpuResetCases(() => stage.rig);
janitorModeCases(() => stage.rig, { hasModePerNode: false, setMode: (mode) => janitor.setMode(mode) });
