import { isOwnAgent, type HealthEvent } from '../event.js';
import type { RuleSet } from '../policy.js';
import { gravityOf } from './variants.js';

/** Who gets the room in a full ledger: the higher. */
export type Rank = (event: HealthEvent) => number;

/** Above any gravity. */
const STEP = 8;

/** What is sure to count comes first, then what may cordon, then what may get other marks. Gravity breaks ties. */
export function rankUnder(ruleSets: RuleSet[]): Rank {
  return (event) => {
    if (isOwnAgent(event.agent) || event.quarantineOverrides?.force) return 3 * STEP;
    const matching = ruleSets.filter((ruleSet) => ruleSet.evaluate(event, undefined).result !== 'no-match');
    const standing = matching.some(({ cordon }) => cordon) ? 2 : Number(matching.length > 0);
    return standing * STEP + gravityOf(event);
  };
}
