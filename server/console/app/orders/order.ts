import type { Preview } from '../../../../client/operations/preview.js';
import type { Role } from '../../../../core/roles.js';

export interface Field {
  name: string;
  label: string;
  /** `true` or `false` makes it a checkbox. */
  initial?: string | boolean;
  required?: boolean;
  hint?: string;
}

/** A form's values. A field that is empty has none. */
export interface Values {
  text(name: string): string | undefined;
  flag(name: string): boolean;
}

export type Outlook = Pick<Preview, 'effects'> & Partial<Preview>;

/** Something that an operator can ask for. Each is shown first, and given with a reason. */
export interface Order {
  /** On its button. */
  verb: string;
  title: string;
  /** The least. The preview says if these values take more. */
  role: Role;
  /** Whether it lifts a protection. */
  risky?: boolean;
  fields?: Field[];
  preview(values: Values): Promise<Outlook>;
  /** `terms` has the reason, and what keeps the order to its preview. Resolves to the words for having done it. */
  give(values: Values, terms: { reason: string }): Promise<string>;
}

/** For an order whose effect does not depend on the fleet's state. */
export function always(...effects: string[]): Order['preview'] {
  return () => Promise.resolve({ effects });
}
