import type { HealthEvent } from '../../core/event.js';
import { Predicate } from './predicate.js';
import { eventAsCel, SHAPES_OF_FAULTS } from './variables.js';

const MAX_REMEMBERED = 256;
const MAX_KEY_LENGTH = 500;

/** A condition that is asked of every event. The events of a flood seldom differ in the fields that it reads. */
export class EventFilter extends Predicate {
  /** Undefined if it uses the event as a whole. */
  private readonly fields: (keyof HealthEvent)[] | undefined;
  private readonly outcomes = new Map<string, boolean | Error>();

  constructor(readonly text: string) {
    super(text, ['event'], SHAPES_OF_FAULTS);
    const fields = [...text.matchAll(/\bevent\b(?:\.(\w+\b)(?!\s*\())?/g)].map(([, field]) => field);
    this.fields = fields.includes(undefined) ? undefined : ([...new Set(fields)] as (keyof HealthEvent)[]);
  }

  takes(event: HealthEvent): boolean | Error {
    const key = this.fields && JSON.stringify(this.fields.map((field) => event[field]));
    if (key === undefined || key.length > MAX_KEY_LENGTH) return this.test({ event: eventAsCel(event) });
    const outcome = this.outcomes.get(key) ?? this.test({ event: eventAsCel(event) });
    if (this.outcomes.size >= MAX_REMEMBERED) this.outcomes.clear();
    this.outcomes.set(key, outcome);
    return outcome;
  }
}
