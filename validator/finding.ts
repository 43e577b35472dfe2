import { clip, listSome, messageOf } from '../core/text.js';
import { KubeError } from '../platform/kube/errors.js';

/** From worst to best: what was seen to fail outranks what could not be seen. */
const RESULTS = ['fail', 'unknown', 'pass', 'not-applicable'] as const;
export type Result = (typeof RESULTS)[number];

export interface PolicySide {
  pair: string;
  direction: 'a_to_b' | 'b_to_a';
  side: 'egress' | 'ingress';
}

/** One thing that a check found. Only a pass without a warning has no remedy. */
export interface Finding {
  result: Result;
  message: string;
  remedy?: string;
  warning?: true;
  /** Overrides the check's own. */
  critical?: boolean;
  /** The nodes that this proves well or broken. A node that is merely involved is not listed. */
  nodes?: string[];
  endpoint?: string;
  policy?: PolicySide;
}

const MAX_MESSAGE_LENGTH = 600;

export function pass(message: string): Finding {
  return { result: 'pass', message };
}

export function warn(message: string, remedy: string): Finding {
  return { ...withRemedy('pass', message, remedy), warning: true };
}

export function fail(message: string, remedy: string): Finding {
  return withRemedy('fail', message, remedy);
}

export function unknown(message: string, remedy: string): Finding {
  return withRemedy('unknown', message, remedy);
}

export function notApplicable(message: string, remedy: string): Finding {
  return withRemedy('not-applicable', message, remedy);
}

/** What an error tells about the cluster, which is nothing. */
export function unobserved(error: unknown): Finding {
  const denied = error instanceof KubeError && [401, 403].includes(error.code);
  const remedy = denied
    ? "give the validator's account this permission, and run it again"
    : 'check the connection to the API server, and run the validator again';
  return unknown(messageOf(error), remedy);
}

/** Runs the parts of a check side by side, so that an error in one hides no failure in another. */
export async function gather(parts: Promise<Finding | Finding[]>[]): Promise<Finding[]> {
  return (await Promise.all(parts.map((part) => part.catch(unobserved)))).flat();
}

export function worstOf(findings: Finding[]): Result {
  return RESULTS.find((result) => findings.some((finding) => finding.result === result)) ?? 'not-applicable';
}

export function isBad({ result }: Pick<Finding, 'result'>): boolean {
  return result === 'fail' || result === 'unknown';
}

export function some(names: string[]): string {
  return listSome(names.toSorted(), 8);
}

/** The keys that have each value, so that a thousand nodes with one trouble make one finding. */
export function byValue(entries: Iterable<[key: string, value: string]>): [value: string, keys: string[]][] {
  const groups = new Map<string, string[]>();
  for (const [key, value] of entries) {
    if (!groups.get(value)?.push(key)) groups.set(value, [key]);
  }
  return [...groups];
}

function withRemedy(result: Result, message: string, remedy: string): Finding {
  return { result, message: clip(message, MAX_MESSAGE_LENGTH), remedy };
}
