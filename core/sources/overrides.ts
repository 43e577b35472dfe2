/** The config's corrections of what monitors report. They apply on the way from the journal to the ledger. */
import { isRecordOnly, type HealthEvent } from '../event.js';
import type { Node } from '../kubernetes.js';
import { withoutMarks } from '../marks/record.js';
import { oncePerObject } from '../once-per-object.js';
import type { Override, Verdict } from '../policy.js';
import { fieldsFor } from './severity.js';

/** The key, in the metadata of an event that an override has changed, that names the override. */
export const OVERRIDDEN_BY = 'lazaret.dev/override';

export interface Overriding {
  event: HealthEvent;
  /** Of each override up to the first that matches. With an `unknown` among them, only the Node can tell the event. */
  verdicts: (Verdict & { name: string })[];
}

const asTheirs = oncePerObject(withoutMarks);

/** The first override that matches applies. A healthy event stays as it is, so that no override can keep a node out. */
export function applyOverrides(event: HealthEvent, node: Node | undefined, overrides: Override[]): Overriding {
  const verdicts: Overriding['verdicts'] = [];
  for (const override of event.isHealthy || isRecordOnly(event) ? [] : overrides) {
    const { name } = override;
    const verdict = override.evaluate(event, node && asTheirs(node));
    verdicts.push({ name, ...verdict });
    if (verdict.result !== 'match') continue;
    const metadata = { ...event.metadata, [OVERRIDDEN_BY]: name };
    return { event: { ...event, ...fieldsFor(override), metadata }, verdicts };
  }
  return { event, verdicts };
}

export function needsNode({ verdicts }: Overriding): boolean {
  return verdicts.some(({ result }) => result === 'unknown');
}
