import { RECOMMENDED_ACTIONS, type HealthEvent } from '../event.js';

/** What the config makes of an alert, a Kubernetes Event or an overridden report. */
export interface Severity {
  isFatal?: boolean;
  /** A recommended action, or the name of a ladder. */
  recommendedAction?: string;
}

type Graded = Pick<HealthEvent, 'isFatal' | 'recommendedAction' | 'customRecommendedAction'>;

/** The fields of an event that the severity sets. */
export function fieldsFor({ isFatal, recommendedAction: action }: Severity): Partial<Graded> {
  return {
    ...(isFatal !== undefined && { isFatal }),
    ...(action !== undefined &&
      (isRecommended(action)
        ? { recommendedAction: action, customRecommendedAction: '' }
        : { recommendedAction: 'CUSTOM', customRecommendedAction: action })),
  };
}

function isRecommended(action: string): action is HealthEvent['recommendedAction'] {
  return Object.hasOwn(RECOMMENDED_ACTIONS, action);
}
