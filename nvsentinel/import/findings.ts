import { z } from 'zod';
import { formatPath } from '../../config/errors.js';
import { flag, plainWords, section, type Field } from '../../config/fields.js';
import { printable } from '../../core/text.js';
import { isMapping, respelled, type Mapping } from '../../platform/mapping.js';

/** How a module is deployed, which has no bearing on what it does to nodes. */
const DEPLOYMENT =
  /^(global|replicaCount|image|resources|affinity|tolerations|nodeSelector|topologySpread|pod(?!Drain)|serviceAccount|securityContext|priorityClass|(full)?nameOverride|log(Level|ging)|metrics|clientCert|qps|burst|updateRetry|requeueBackoff|extra|env$|(live|readi)ness|startupProbe|strategy|rbac|leaderElection|rateLimit)/i;
/** An unknown key with such a word may be what keeps a fleet safe. */
const BEHAVIOUR =
  /rule|polic|drain|evict|remediat|breaker|limit|max|skip|exclu|selector|namespace|cordon|taint|window|dry/i;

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
    const settings = respelled(written, Object.keys(shape));
    for (const [key, value] of Object.entries(settings).filter(([key]) => !Object.hasOwn(shape, key))) {
      delete settings[key];
      if (DEPLOYMENT.test(key) || isBlank(value)) continue;
      if (BEHAVIOUR.test(key)) this.block(`${module}.${key}`, 'is not understood, and may limit what is done to nodes');
      else this.differ(`${module}.${key} is not understood, and is left out.`);
    }
    const parsed = section(shape).safeParse(settings, { error: plainWords, reportInput: true });
    for (const { path, message } of parsed.error?.issues ?? []) {
      this.problems.push(...message.split('\n').map((cause) => `${formatPath([module, ...path])}: ${cause}`));
    }
    return parsed.data;
  }
}

/** A part of their settings. Their TOML reader ignores letter case, and some keys have hyphens there. */
export function theirSection<Shape extends z.ZodRawShape>(shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => (isMapping(value) ? respelled(value, Object.keys(shape)) : value), section(shape));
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
