import { z } from 'zod';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { EFFECTS, OCCASIONS, type Action, type Effect, type Ladders, type Task } from '../../core/policy.js';
import { PAST_EPISODES } from '../../core/recovery/past.js';
import { isLabelValue } from '../../core/selector.js';
import { quote, suggest, type KeyPath } from '../errors.js';
import {
  choice,
  duration,
  flag,
  knownKeys,
  numeric,
  positiveDuration,
  readWith,
  section,
  spelledAs,
  text,
  withoutNulls,
  type Field,
} from '../fields.js';
import { selector } from '../labels.js';
import { BUILT_IN_ACTIONS, BUILT_IN_LADDERS } from './built-in-actions.js';
import { byProvider, checkSecret, providerKeys } from './providers.js';

/** The ledger remembers only so many attempts, and a ladder must end before it forgets. */
export const MAX_RUNGS = 20;

function timeout(byDefault: string): Field<number> {
  return positiveDuration.prefault(byDefault).describe('How long it may take to begin, and then to finish.');
}

function task(defaultTimeout: string, ...others: 'validator'[]): Field<Task> {
  return byProvider([
    knownKeys({ ...providerKeys.resource, timeout: timeout(defaultTimeout) }),
    knownKeys({ ...providerKeys.job, timeout: timeout(defaultTimeout) }),
    ...others.map((name) => knownKeys({ ...providerKeys[name], timeout: timeout(defaultTimeout) })),
  ]);
}

function actionKeys(defaultEffect: Effect): {
  timeout: Field<number>;
  effect: Field<Effect>;
  impactedEntityScope: z.ZodOptional<Field<string>>;
  needsPermit: z.ZodOptional<Field<boolean>>;
} {
  return {
    timeout: timeout('30m'),
    effect: choice(EFFECTS).prefault(defaultEffect).describe('What the action does to the node.'),
    impactedEntityScope: text
      .optional()
      .describe('The type of entity that a fault must name, or the action is skipped.'),
    needsPermit: flag.optional().describe('False frees the disrupt permit once the node is drained, as for a ticket.'),
  };
}

function action(builtIn?: object): Field<Action> {
  const resource = knownKeys({ ...providerKeys.resource, ...actionKeys('other') });
  return byProvider(
    [
      // Tells editors that a built-in action needs no template.
      builtIn ? resource.meta({ required: [] }) : resource,
      knownKeys({ ...providerKeys.karpenter, ...actionKeys('replace') }),
      knownKeys({ ...providerKeys.template, ...actionKeys('reboot') }),
      knownKeys({ ...providerKeys.job, ...actionKeys('other') }),
      knownKeys({ ...providerKeys.webhook, ...actionKeys('other') }).superRefine(checkSecret),
    ],
    builtIn,
  );
}

const builtInActions = Object.fromEntries(
  Object.entries(BUILT_IN_ACTIONS).map(([name, builtIn]) => [name, action(builtIn).prefault({})]),
);

const actions = z
  .preprocess(withoutNulls, z.object(builtInActions).catchall(action()))
  .superRefine((entries, context) => {
    for (const name of Object.keys(entries).filter((key) => key === '' || !isLabelValue(key))) {
      context.addIssue(`${quote(name)} is not a name for an action: up to 63 letters, digits, '-', '_' and '.'`);
    }
  })
  .transform((entries) => lookupTable<Action>(entries));

const ladders = z
  .preprocess(withoutNulls, z.record(text, z.array(text).max(MAX_RUNGS, `must have at most ${MAX_RUNGS} actions`)))
  .transform(
    readWith((entries) => {
      const written = lookupTable<string[]>({});
      for (const [key, steps] of Object.entries(entries)) {
        const name = String(spelledAs(Object.keys(RECOMMENDED_ACTIONS), key));
        if (name in written) throw new Error(`the ladder ${name} is given twice`);
        written[name] = steps;
      }
      return written;
    }),
  );

const pool = section({
  selector: selector.describe('The nodes that it is for.'),
  ladders: ladders.describe('These take the place of the ladders of the same name.'),
});

export const remediation = section({
  enabled: flag.prefault(true).describe('Whether drained nodes are repaired.'),
  actions: actions.prefault({}).describe('Repairs by name, beside the built-in reboot, gpu-reset and replace.'),
  ladders: ladders
    .transform((written) => lookupTable<string[]>({ ...structuredClone(BUILT_IN_LADDERS), ...written }))
    .prefault({})
    .describe('For each recommended or custom action, the actions to try in order.'),
  pools: z
    .array(pool)
    .prefault([])
    .describe('Other ladders for some nodes. The first pool that selects a node applies.'),
  attemptWindow: duration.prefault('24h').describe('How long attempts of earlier episodes count.'),
  backoff: duration.prefault('1m').describe('The wait after a failed attempt.'),
  replacementCooldown: duration.prefault('10m').describe('How long a replaced node counts as disrupted.'),
  collectLogs: task('10m').optional().describe('Runs before a repair.'),
}).transform((settings, context) => {
  const known = Object.keys(settings.actions);
  const checkActions = (table: Ladders, path: KeyPath): void => {
    for (const [ladder, steps] of Object.entries(table)) {
      steps.forEach((step, index) => {
        if (step in settings.actions) return;
        const message = `there is no action ${quote(step)}; ${suggest(step, known)}`;
        context.addIssue({ code: 'custom', path: [...path, ladder, index], message });
      });
    }
  };
  checkActions(settings.ladders, ['ladders']);
  settings.pools.forEach((one, index) => checkActions(one.ladders, ['pools', index, 'ladders']));
  return settings;
});

export const recovery = section({
  grace: duration.prefault('2m').describe('How long a fault reported again after a repair may last.'),
  bootGrace: duration.prefault('10m').describe('How long after a reboot an uncordon or a new fault may be its doing.'),
  timeout: positiveDuration.prefault('30m').describe('How long to wait for healthy events after a repair.'),
  settle: duration.prefault('0s').describe('How long a node must stay healthy before its release.'),
  requireGpus: flag.prefault(true).describe('Whether a repaired node must offer as many GPUs as before.'),
  verify: task('30m', 'validator').optional().describe('Must succeed before the release.'),
  verifyOn: z.array(choice(OCCASIONS)).prefault(['repair']).describe('After what a node is verified.'),
  verifyGpuReset: flag.prefault(true).describe('Whether verify also runs after a GPU reset, beside the other pods.'),
  probation: section({
    within: positiveDuration.describe('A node that fails again this soon after its release is on probation.'),
    settle: positiveDuration.describe('How long it must then stay healthy. That doubles with each such return.'),
  })
    .optional()
    .describe('Keeps a node that keeps coming back out for longer.'),
  repeatOffender: section({
    episodes: numeric(z.int().min(2).max(PAST_EPISODES)).describe('How many failures, the present one included.'),
    within: positiveDuration.describe('How far back they are counted.'),
  })
    .optional()
    .describe('Keeps a machine that has failed so often out, until a person lets it back.'),
});

/** Senders choose the names that are looked up, and `constructor` must find nothing. */
function lookupTable<T>(entries: Record<string, T>): Record<string, T> {
  return Object.assign(Object.create(null) as Record<string, T>, entries);
}
