import type { z } from 'zod';
import { CROSS_CHECKS } from './cross-checks.js';
import { quote, type KeyPath, type Problem } from './errors.js';
import { plainWords } from './fields.js';
import { settingsSchema, type Settings } from './schema.js';

/** Finds as many problems as it can in one go. The settings are there if it finds none. */
export function validate(document: Record<string, unknown>): { settings?: Settings; problems: Problem[] } {
  const parsed = settingsSchema.safeParse(document, { error: plainWords, reportInput: true });
  if (parsed.success) {
    const problems = CROSS_CHECKS.flatMap((check) => check.problems(parsed.data));
    return problems.length > 0 ? { problems } : { settings: parsed.data, problems };
  }

  const acrossValidSections = CROSS_CHECKS.flatMap((check) => {
    const sections = settingsSchema.safeParse(Object.fromEntries(check.needs.map((key) => [key, document[key]])));
    return sections.success ? check.problems(sections.data) : [];
  });
  return { problems: [...parsed.error.issues.flatMap((issue) => problemsOf(issue, [])), ...acrossValidSections] };
}

function problemsOf(issue: z.core.$ZodIssue, parent: KeyPath): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === 'unrecognized_keys') return issue.message.split('\n').map((cause) => ({ path, cause }));
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [{ path, cause: issue.message }];

  if (issue.input === undefined) return [{ path, cause: 'is required' }];

  // Of several forms, the user meant the one whose type fits.
  const meant = issue.errors.find(
    (issues) => !issues.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
  );
  return meant?.flatMap((inner) => problemsOf(inner, path)) ?? [{ path, cause: `cannot be ${quote(issue.input)}` }];
}
