/** The janitor stays, and keeps its settings. Lazaret's actions have to fit them. */
import { z } from 'zod';
import { duration, flag, withoutNulls } from '../../config/fields.js';
import { selector } from '../../config/labels.js';
import { formatDuration } from '../../core/duration.js';
import { mappingAt, type Mapping } from '../../platform/mapping.js';
import type { Findings } from './findings.js';

const CONTROLLERS = { RebootNode: 'rebootNode', TerminateNode: 'terminateNode', GPUReset: 'gpuReset' } as const;
const DEFAULT_TIMEOUT_MS = 25 * 60_000;
/** Its verdict must come before Lazaret gives up. */
const MARGIN_MS = 5 * 60_000;

const loose = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> =>
  z.preprocess((value) => withoutNulls(value ?? {}), z.object(shape));
const timeout = z.preprocess((written) => written || '0', duration);
const controller = loose({ enabled: flag.prefault(true), timeout, manualMode: flag.optional() });

const SETTINGS = {
  config: loose({
    timeout,
    manualMode: flag.prefault(false),
    nodes: loose({ exclusions: z.array(selector).prefault([]) }),
    controllers: loose({ rebootNode: controller, terminateNode: controller, gpuReset: controller }),
  }),
};

/** What an action that makes this kind needs beside its template. Undefined if the janitor refuses the kind. */
export type Janitor = (kind: string) => { timeout?: string } | undefined;

export function importJanitor(written: Mapping, findings: Findings): Janitor {
  const config = findings.read('janitor', SETTINGS, { config: mappingAt(written, 'config') })?.config;
  return (kind) => {
    if (!config || !Object.hasOwn(CONTROLLERS, kind)) return {};
    const name = CONTROLLERS[kind as keyof typeof CONTROLLERS];
    const { enabled, timeout: own, manualMode = config.manualMode } = config.controllers[name];
    if (!enabled) {
      findings.differ(
        `janitor.config.controllers.${name} is not enabled, so the ladders that would make a ${kind} are empty, and their nodes need attention.`,
      );
      return undefined;
    }
    if (manualMode) {
      findings.differ(
        kind === 'GPUReset'
          ? 'janitor.config.manualMode: The janitor does not apply it to a GPUReset, so GPUs are reset with nobody asked, as under NVSentinel.'
          : `janitor.config.manualMode: A ${kind} is still made, and waits for a person or another controller. Its node is needs-attention meanwhile; no attempt is spent, and no timeout runs.`,
      );
    }
    if (config.nodes.exclusions.length > 0) {
      findings.differ(
        `janitor.config.nodes.exclusions: The janitor refuses to repair nodes with ${config.nodes.exclusions.join(' or ')}. They are still cordoned and drained, and then need attention.`,
      );
    }
    const longest = Math.max(own || DEFAULT_TIMEOUT_MS, config.timeout === DEFAULT_TIMEOUT_MS ? 0 : config.timeout);
    if (longest === DEFAULT_TIMEOUT_MS) return {};
    findings.differ(
      `janitor.config: The timeout of a ${kind} is the janitor's ${formatDuration(longest)} and ${formatDuration(MARGIN_MS)} more, so that its verdict comes first.`,
    );
    return { timeout: formatDuration(longest + MARGIN_MS) };
  };
}

/** Its own config.yaml, in the layout of its Helm values. */
export function janitorValuesOf(file: Mapping): Mapping {
  const controllers = Object.values(CONTROLLERS).map((name) => [name, mappingAt(file, `${name}Controller`)] as const);
  return { config: { ...mappingAt(file, 'global'), controllers: Object.fromEntries(controllers) } };
}
