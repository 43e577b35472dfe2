import type { IncomingEvent } from '../../core/event.js';
import type { AlertSettings } from '../../core/sources/alerts.js';
import { plural } from '../../core/text.js';
import { readNotification } from '../../ingest/parse/alerts.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { refusalOf, type Refusal, type Sender } from '../auth/sender.js';
import type { Reception } from './http.js';
import type { Intake } from './intake.js';

const RESULTS = ['taken', 'unmatched', 'invalid', 'forbidden', 'truncated'] as const;
const PROBLEMS_TOLD = 10;

/** `POST /v1/alertmanager`. Alertmanager tries again only after a 5xx, and a 4xx for one alert would block its group. */
export function receiveAlerts(intake: Intake, settings: () => AlertSettings): Reception {
  const report = failureLog('alerts');
  for (const result of RESULTS) metrics.alerts.inc({ result }, 0);
  return async (upload, body) => {
    const group = new Group(upload.sender);
    const receipt = await intake
      .store(upload, () => group.read(body(), settings()), undefined)
      .finally(() => {
        for (const problem of group.problems) report(problem);
      });
    for (const result of RESULTS) metrics.alerts.inc({ result }, group.counts[result]);
    const { taken, ...others } = group.counts;
    return { ...receipt, ...others, problems: group.problems };
  };
}

/** What becomes of the alerts of one notification. */
class Group {
  readonly counts = { taken: 0, unmatched: 0, invalid: 0, forbidden: 0, truncated: 0 };
  /** The first few. */
  readonly problems: string[] = [];
  private refusal?: Refusal;

  constructor(private readonly sender: Sender) {}

  /** Yields nothing for an alert that is skipped. */
  *read(body: Buffer, settings: AlertSettings): Generator<IncomingEvent | undefined> {
    const { truncated, readings } = readNotification(body, settings, Date.now());
    this.counts.truncated = truncated;
    if (truncated > 0) this.note(`Alertmanager has left out ${plural(truncated, 'alert')}; set max_alerts to 0`);
    if (settings.rules.length === 0) this.note('no alert is a fault, since alertmanager.rules is empty');
    for (const reading of readings) {
      if ('why' in reading) this.note(reading.why);
      if ('skipped' in reading) this.counts[reading.skipped]++;
      yield 'event' in reading ? this.ifAllowed(reading.event) : undefined;
    }
    // With nothing to block, the refusal may as well show in Alertmanager's own log.
    if (this.refusal && this.counts.taken === 0) throw this.refusal;
  }

  private ifAllowed(event: IncomingEvent): IncomingEvent | undefined {
    const refusal = refusalOf(this.sender, event.nodeName);
    this.counts[refusal ? 'forbidden' : 'taken']++;
    if (!refusal) return event;
    this.refusal ??= refusal;
    this.note(refusal.message);
    return undefined;
  }

  private note(problem: string): void {
    if (this.problems.length < PROBLEMS_TOLD) this.problems.push(problem);
  }
}
