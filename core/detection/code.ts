import { RECOMMENDED_ACTIONS, type HealthEvent } from '../event.js';

/** Whose fault a finding most likely is. */
export type Cause = 'application' | 'hardware' | 'firmware' | 'software' | 'link' | 'site' | 'other-error' | 'unclear';

/** A row of the table of codes. */
export interface Code {
  meaning: string;
  cause: Cause;
  /** The ladder to ask for. With none, the finding is not fatal. */
  action?: string;
  /** For how many milliseconds a state must last before it is fatal. */
  lasting?: number;
}

export type Row = [meaning: string, cause: Cause, action?: string, lasting?: number];

export const RESET = 'COMPONENT_RESET';
export const REBOOT = 'RESTART_BM';
export const PERSON = 'CONTACT_SUPPORT';

export function codeOf([meaning, cause, action, lasting]: Row): Code {
  return { meaning, cause, action, lasting };
}

/** The fields by which an event asks for a ladder. */
export function askingFor(ladder: string): Pick<HealthEvent, 'recommendedAction'> & Partial<HealthEvent> {
  return Object.hasOwn(RECOMMENDED_ACTIONS, ladder) && ladder !== 'CUSTOM'
    ? { recommendedAction: ladder as HealthEvent['recommendedAction'] }
    : { recommendedAction: 'CUSTOM', customRecommendedAction: ladder };
}
