import type { NodeActivities, StepActivity, StepInput } from '../contract/activities.js';
import type { StepKind } from '../core/steps/step.js';
import { close } from './close.js';
import type { NodeContext } from './context.js';
import { decide } from './decide.js';
import { startDrain } from './drain.js';
import { quarantine, release } from './marks.js';
import { askPermit, givePermitsBack } from './permits.js';
import { sendRequest } from './requests.js';

/** What the activities of a node need from whatever runs them: a Temporal worker, or the simulator. */
export interface ActivityHost {
  /** Gives the work its context, and reports its failure. */
  run<T>(step: StepKind | 'decide', node: string, work: (ctx: NodeContext) => Promise<T>): Promise<T>;
  /** Whether the running activity is a local one. */
  isLocal(): boolean;
  /** These two wait on watches and timers. */
  drain: (ctx: NodeContext) => Promise<string>;
  follow: (ctx: NodeContext) => Promise<string>;
}

export function nodeActivities(host: ActivityHost): NodeActivities {
  function step(kind: StepKind, work: (ctx: NodeContext, input: StepInput) => Promise<string | void>): StepActivity {
    return (input) =>
      host.run(kind, input.node, async (ctx) => {
        const did = (await work(ctx, input)) ?? undefined;
        // If deciding fails, the workflow tries it by itself.
        return { did, next: host.isLocal() ? await decide(ctx, kind).catch(() => undefined) : undefined };
      });
  }

  return {
    async decide({ node, completed }) {
      const decision = await host.run('decide', node, (ctx) => decide(ctx, completed));
      // An ordinary activity may be answering a worker of the last release. It would not publish the fault, and a replay would.
      return host.isLocal() ? decision : { ...decision, fault: undefined };
    },
    askPermit: step('askPermit', (ctx, { gate }) => askPermit(ctx, gate)),
    givePermitsBack: step('givePermitsBack', givePermitsBack),
    quarantine: step('quarantine', async (ctx) => ((await quarantine(ctx)) ? 'quarantined' : 'no longer wanted')),
    startDrain: step('drain', startDrain),
    drain: step('drain', host.drain),
    placeOrder: step('order', sendRequest),
    followOrder: step('follow', host.follow),
    withdrawOrder: step('withdraw', host.follow),
    release: step('release', release),
    close: step('close', close),
  };
}
