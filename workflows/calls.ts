import {
  ApplicationFailure,
  isCancellation,
  scheduleActivity,
  scheduleLocalActivity,
  type ActivityOptions,
} from '@temporalio/workflow';

/** Nothing fails for good. An activity asks for a slower pace itself when only a person can help. */
const UNTIL_IT_WORKS: ActivityOptions = {
  retry: { initialInterval: '1s', backoffCoefficient: 2, maximumInterval: '30s' },
  heartbeatTimeout: '15s',
  startToCloseTimeout: '2d',
  cancellationType: 'TRY_CANCEL',
};

/** One try inside the workflow's own task, which is the fastest way. A failure says whether it needs a person. */
export async function tryLocally<Result>(
  name: string,
  input: object,
  summary: string,
): Promise<{ result: Result } | { lasting: boolean }> {
  try {
    const options = { startToCloseTimeout: '30s', retry: { maximumAttempts: 1 }, summary } as const;
    return { result: await scheduleLocalActivity<Result>(name, [input], options) };
  } catch (error) {
    if (isCancellation(error)) throw error;
    const [details] = (failureIn(error)?.details ?? []) as { lasting?: boolean }[];
    return { lasting: details?.lasting ?? false };
  }
}

/** An ordinary activity, whose attempts and last error the Temporal UI shows. */
export function keepTrying<Result>(name: string, input: object, summary: string): Promise<Result> {
  return scheduleActivity<Result>(name, [input], { ...UNTIL_IT_WORKS, summary });
}

function failureIn(error: unknown): ApplicationFailure | undefined {
  if (error instanceof ApplicationFailure) return error;
  return error instanceof Error ? failureIn(error.cause) : undefined;
}
