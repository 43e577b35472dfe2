import { z } from 'zod';
import { formatPath, nearest, type KeyPath } from '../../config/errors.js';
import { flag, plainWords, withoutNulls, type Field } from '../../config/fields.js';
import { printable } from '../../core/text.js';
import { isMapping, respelled, type Mapping } from '../../platform/mapping.js';

/** How a module is deployed, which has no bearing on what it does to nodes. */
const DEPLOYMENT =
  /^(global|replicaCount|image|resources|affinity|tolerations|nodeSelector|topologySpread|pod(?!Drain)|serviceAccount|securityContext|priorityClass|(full)?nameOverride|log(Level|ging)|clientCert|qps|burst|updateRetry|requeueBackoff|extra|env$|(live|readi)ness|startupProbe|strategy|rbac|leaderElection|rateLimit|autoscaling|volume|resourceLimits|terminationGrace|annotations$|labels$|enabled$)/i;
/** An unknown key with such a word may be what keeps a fleet safe. */
const BEHAVIOUR =
  /rule|polic|drain|evict|remediat|breaker|limit|max|skip|exclu|selector|namespace|cordon|taint|window|dry|percent|manual|scope|match|mode/i;

/** The keys that `theirSection` passed over, by what it gave. */
const unknownKeys = new WeakMap<object, { key: string; meant?: string }[]>();

/** What an import has to tell: differences in behaviour, and problems that stop it. */
export class Findings {
  readonly differences = new Set<string>();
  readonly problems: string[] = [];

  /** `ignored` names the settings that the user is content to lose. */
  constructor(private readonly ignored: string[]) {}

  differ(text: string): void {
    this.differences.add(printable(text));
  }

  /** For a safety setting that cannot be carried over. */
  block(key: string, cause: string): void {
    if (this.ignored.includes(key)) this.differ(`${key} is left out on request: ${cause}.`);
    else this.problems.push(`${key}: ${cause}; to import without it, add --ignore ${key}`);
  }

  /** Reads one module's settings. Returns undefined if they are wrong. */
  read<Shape extends z.ZodRawShape>(
    module: string,
    shape: Shape,
    written: Mapping,
  ): z.output<z.ZodObject<Shape>> | undefined {
    const parsed = theirSection(shape).safeParse(written, { error: plainWords, reportInput: true });
    for (const { path, message } of parsed.error?.issues ?? []) {
      this.problems.push(...message.split('\n').map((cause) => `${formatPath([module, ...path])}: ${cause}`));
    }
    this.noteUnknown(parsed.data, [module]);
    return parsed.data;
  }

  /** Helm takes any key, so real values have some that are stale, misspelt, or newer than this code. */
  private noteUnknown(value: unknown, path: KeyPath): void {
    if (typeof value !== 'object' || value === null) return;
    for (const { key, meant } of unknownKeys.get(value) ?? []) {
      const [name, hint] = [[...path, key].join('.'), meant ? ` (did you mean ${meant}?)` : ''];
      if (/metric/i.test(key) || (path.length === 1 && DEPLOYMENT.test(key))) continue;
      if (BEHAVIOUR.test(`${key} ${meant}`))
        this.block(name, `is not understood${hint}, and may limit what is done to nodes`);
      else this.differ(`${name} is not understood${hint}, and is left out.`);
    }
    for (const [key, item] of Object.entries(value)) this.noteUnknown(item, [...path, key]);
  }
}

/** A part of their settings. Their TOML reader ignores letter case, and some keys have hyphens there. */
export function theirSection<Shape extends z.ZodRawShape>(shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const respell = (value: unknown): unknown => withoutNulls(isMapping(value) ? respelled(value, known) : value);
  return z.preprocess(respell, z.looseObject(shape)).transform((all) => {
    const entries = Object.entries(all);
    const settings = Object.fromEntries(entries.filter(([key]) => known.includes(key)));
    const unknown = entries.filter(([key, value]) => !known.includes(key) && !isBlank(value));
    unknownKeys.set(
      settings,
      unknown.map(([key]) => ({ key, meant: nearest(key, known, 2) })),
    );
    return settings as z.output<z.ZodObject<Shape>>;
  });
}

/** A part with `enabled`. While it is off, the rest of it does not matter. */
export function switchable<T>(part: Field<T>): Field<T> {
  const isOff = (value: unknown): boolean =>
    isMapping(value) && flag.prefault(false).safeParse(respelled(value, ['enabled']).enabled).data === false;
  return z.preprocess((value) => (isOff(value) ? {} : value), part);
}

/** The name, or else the name with the first number that is free. */
export function freeName(name: string, isTaken: (name: string) => boolean): string {
  let free = name;
  for (let number = 2; isTaken(free); number++) free = `${name}-${number}`;
  return free;
}

function isBlank(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
