import { Context as Activity } from '@temporalio/activity';
import {
  MAINTENANCE_WORKFLOW,
  maintenanceWorkflowId,
  type MaintenanceNews,
  type MaintenanceWatch,
} from '../contract/maintenance.js';
import { maintenanceMarkdown, progressText, summaryOf } from '../core/maintenance/view.js';
import { digest } from '../core/text.js';
import { viewOf } from '../core/view.js';
import { forgetExpiredMaintenances } from '../platform/store/maintenance-orders.js';
import type { Context } from './context.js';
import { takeMaintenanceTurn, type MaintenanceTurn } from './maintenance-turn.js';

const TURN_MS = 1000;
/** With no node under way, only a change of config, a deadline or a failed node's return is left to notice. */
const IDLE_MS = { waiting: 300_000, stopped: 30_000 };

/** Takes turns until there is something new to show, or nothing to watch. Waiting for a node adds no history. */
export async function advanceMaintenance(context: Context, { name, seen }: MaintenanceWatch): Promise<MaintenanceNews> {
  const activity = Activity.current();
  const heartbeats = setInterval(() => activity.heartbeat(), TURN_MS);
  try {
    for (;;) {
      const news = newsOf(await takeMaintenanceTurn(context, name));
      if (news.digest !== seen || news.idleMs !== undefined || news.isOver) return news;
      await activity.sleep(TURN_MS);
    }
  } finally {
    clearInterval(heartbeats);
  }
}

function newsOf(turn: MaintenanceTurn | undefined): MaintenanceNews {
  if (!turn) return { digest: '', details: '', outcome: 'there is no such maintenance', isOver: true };
  const { maintenance, ledgers } = turn;
  const { state, active, startsAt = 0, endedAt } = maintenance;
  const now = Date.now();
  const details = maintenanceMarkdown(
    maintenance,
    ledgers.map((ledger) => viewOf(ledger, now)),
  );
  const idleMs = state === 'waiting' ? Math.min(Math.max(1, startsAt - now), IDLE_MS.waiting) : IDLE_MS.stopped;
  return {
    digest: digest(details),
    details,
    outcome: `${state}: ${progressText(summaryOf(maintenance))}`,
    isOver: endedAt !== undefined,
    ...(state !== 'running' && active.length === 0 && { idleMs }),
  };
}

/** Has a workflow started for each maintenance that has lost its own. Returns how many there were. */
export async function mendMaintenances({ store, temporal }: Context): Promise<number> {
  const known = await store.maintenances.list();
  await forgetExpiredMaintenances(store, known, Date.now());
  const unfinished = known.filter(({ endedAt }) => endedAt === undefined).map(({ name }) => name);
  if (unfinished.length === 0) return 0;
  const running = new Set<string>();
  const query = `WorkflowType = '${MAINTENANCE_WORKFLOW}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of temporal.workflow.list({ query })) running.add(workflowId);
  const stranded = unfinished.filter((name) => !running.has(maintenanceWorkflowId(name)));
  await store.maintenances.wake(stranded);
  return stranded.length;
}
