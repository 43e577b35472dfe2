import type { CheckName, ClusterRole } from '../core/validation.js';
import { isBad, worstOf, type Finding, type Result } from './finding.js';

export type Verdict = 'ready' | 'ready-with-warnings' | 'not-ready';

export interface Row {
  name: CheckName;
  result: Result;
  critical: boolean;
  findings: (Finding & { critical: boolean })[];
}

export interface Report {
  role: ClusterRole;
  node?: string;
  ranAt: string;
  durationSeconds: number;
  verdict: Verdict;
  checks: Row[];
}

export function rowOf(name: CheckName, critical: boolean, found: Finding[]): Row {
  const findings = found.map((finding) => ({ critical, ...finding }));
  return { name, result: worstOf(findings), critical, findings };
}

export function verdictOf(checks: Row[]): Verdict {
  if (blockers(checks).length > 0) return 'not-ready';
  return checks.some(({ findings }) => findings.some(needsALook)) ? 'ready-with-warnings' : 'ready';
}

/** The findings that make the verdict `not-ready`. */
export function blockers(checks: Row[]): Finding[] {
  return checks.flatMap(({ findings }) => findings.filter((finding) => finding.critical && isBad(finding)));
}

export function needsALook(finding: Finding): boolean {
  return isBad(finding) || finding.warning === true;
}

/** What a per-node check has proved, by node. */
export function nodeFindings({ findings }: Row): Map<string, Finding> {
  return new Map(findings.flatMap((finding) => (finding.nodes ?? []).map((node) => [node, finding] as const)));
}
