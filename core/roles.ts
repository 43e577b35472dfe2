/** Each may do all that those before it may. */
export const ROLES = ['viewer', 'operator', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** Who asks for an operation. */
export interface Caller {
  name: string;
  /** Absent for someone who may do nothing. */
  role?: Role;
  /** Whether a token has proved the name. */
  verified: boolean;
  /** Where a request to the API came from. Direct access has none. */
  address?: string;
}

export function includesRole(held: Role | undefined, needed: Role): boolean {
  return held !== undefined && ROLES.indexOf(held) >= ROLES.indexOf(needed);
}
