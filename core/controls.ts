import type { HealthEvent } from './event.js';
import type { StringMap } from './kubernetes.js';
import { selects } from './selector.js';

/** What operators have set for the whole fleet. */
export interface Controls {
  pauses: Pause[];
  silences: Silence[];
}

export interface Signature {
  by: string;
  at: number;
  reason: string;
}

export interface Pause extends Signature {
  name: string;
  selector: string;
}

export interface Silence extends Signature {
  id: string;
  agent?: string;
  check?: string;
  selector: string;
  until: number;
}

export function activeSilences(controls: Controls, now: number): Silence[] {
  return controls.silences.filter((silence) => silence.until > now);
}

export function silences(silence: Silence, event: HealthEvent, labels: StringMap | undefined): boolean {
  return (
    (silence.agent ?? event.agent) === event.agent &&
    (silence.check ?? event.checkName) === event.checkName &&
    selects(silence.selector, labels)
  );
}

export function describeSilence({ agent, check, selector }: Silence): string {
  return [agent && `agent ${agent}`, check && `check ${check}`, selector && `nodes ${selector}`]
    .filter(Boolean)
    .join(', ');
}
