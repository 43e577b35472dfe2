/** Alertmanager's webhook. It never sends a group again that was answered with 4xx, so a bad alert is only skipped. */
import type { IncomingEvent } from '../../core/event.js';
import type { StringMap } from '../../core/kubernetes.js';
import { isNodeName } from '../../core/selector.js';
import { eventForAlert, ruleFor, type Alert, type AlertSettings } from '../../core/sources/alerts.js';
import { clip, printable } from '../../core/text.js';
import { isMapping } from '../../platform/mapping.js';
import { readEvent } from './event-schema.js';
import { textOf } from './events.js';
import { lineAt, outline, type Span } from './json-outline.js';
import { parseFrom } from './json.js';
import { BadEvents, LIMITS } from './limits.js';
import { readStamp } from './stamp.js';
import { BadField, isUnset, mustBe, readName, readText } from './values.js';

/** In one alert, and around the alerts. Nothing else runs while they are parsed. */
const MAX_VALUES = 2000;
const MAX_ALERT_CHARS = 2 ** 20;

export type AlertReading = { event: IncomingEvent } | { skipped: 'unmatched' } | { skipped: 'invalid'; why: string };

export interface Notification {
  /** How many alerts Alertmanager has left out, for `max_alerts`. */
  truncated: number;
  /** One for each alert, with little work between one and the next. */
  readings: Iterable<AlertReading>;
}

/** Throws `BadEvents` only for a body that is no notification, or is past the limits. */
export function readNotification(body: Buffer, settings: AlertSettings, now: number): Notification {
  const text = textOf(body);
  const start = text.search(/\S/);
  if (text[start] !== '{') throw notNotification();
  const { items, values } = outline(text, start, LIMITS.batchValues, ['"alerts"']);
  const frameValues = items.reduce((left, item) => left - item.values - 1, values);
  if (items.length > LIMITS.batchEvents || frameValues > MAX_VALUES) {
    const limits = `${LIMITS.batchEvents} alerts, or ${MAX_VALUES} values beside them`;
    throw new BadEvents(413, `the group has more than ${limits}; split it with group_by`);
  }

  const around = text.slice(0, items[0]?.start) + text.slice(items.at(-1)?.end ?? text.length);
  const frame = parseFrom(around, () => 1);
  if (!isMapping(frame) || !Array.isArray(frame.alerts) || frame.alerts.length > 0) throw notNotification();
  const truncated = Number.isSafeInteger(frame.truncatedAlerts) ? Math.max(0, Number(frame.truncatedAlerts)) : 0;
  return { truncated, readings: readEach(text, items, settings, now) };
}

function notNotification(): BadEvents {
  return new BadEvents(400, "the body must be what Alertmanager's webhook sends: an object with a list of alerts");
}

function* readEach(text: string, items: Span[], settings: AlertSettings, now: number): Generator<AlertReading> {
  for (const [index, { start, end, values }] of items.entries()) {
    const written = text.slice(start, end);
    if (items.length === 1 && written.trim() === '') return;
    try {
      if (values > MAX_VALUES) throw new BadField('', `has more than ${MAX_VALUES} values`);
      if (written.length > MAX_ALERT_CHARS) throw new BadField('', 'is larger than 1 MiB');
      yield readingOf(
        parseFrom(written, () => lineAt(text, start)),
        settings,
        now,
      );
    } catch (error) {
      if (!(error instanceof BadField)) throw error;
      yield { skipped: 'invalid', why: `alerts[${index}]${error.field && `.${error.field}`} ${error.message}` };
    }
  }
}

function readingOf(value: unknown, settings: AlertSettings, now: number): AlertReading {
  const alert = readAlert(value);
  const rule = ruleFor(alert, settings);
  if (!rule) return { skipped: 'unmatched' };
  const event = eventForAlert(alert, rule, settings.lag, now);
  const { checkName, nodeName } = event;
  if (checkName === '') throw new BadField('labels.alertname', 'is required');
  if (!isNodeName(nodeName)) {
    const field = `labels.${rule.nodeLabel} of ${printable(clip(checkName, 80))}`;
    throw nodeName ? mustBe("a node's name", nodeName, field) : new BadField(field, 'is missing; see nodeLabel');
  }
  if (Buffer.byteLength(JSON.stringify(event)) > LIMITS.eventBytes) {
    throw new BadField('labels', `are larger than ${LIMITS.eventBytes / 1024} KiB`);
  }
  return { event: readEvent(event) };
}

function readAlert(value: unknown): Alert {
  if (!isMapping(value)) throw mustBe('an object', value, '');
  // The group's own status is firing if any of its alerts is.
  const status = readName(value.status, 'status').toLowerCase();
  if (status !== 'firing' && status !== 'resolved') throw mustBe('firing or resolved', value.status, 'status');
  return {
    isFiring: status === 'firing',
    labels: readTexts(value.labels, 'labels'),
    annotations: readTexts(value.annotations, 'annotations'),
    startsAt: readStamp(value.startsAt, 'startsAt'),
    endsAt: status === 'resolved' ? readStamp(value.endsAt, 'endsAt') : undefined,
  };
}

function readTexts(value: unknown, field: string): StringMap {
  if (isUnset(value)) return {};
  if (!isMapping(value)) throw mustBe('an object of strings', value, field);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, readText(item, `${field}.${printable(clip(key, 80))}`)]),
  );
}
