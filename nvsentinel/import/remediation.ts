import { z } from 'zod';
import { parseTheirYaml } from '../../config/document.js';
import { anyText, flag, numeric, spelledAs, text, withoutNulls } from '../../config/fields.js';
import { mapTexts } from '../../config/go-template/manifest.js';
import { BUILT_IN_ACTIONS, BUILT_IN_LADDERS } from '../../config/sections/built-in-actions.js';
import { MAX_RUNGS } from '../../config/sections/repair.js';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { canonical, messageOf } from '../../core/text.js';
import { isMapping, mappingAt, merged, type Mapping } from '../../platform/mapping.js';
import { freeName, theirSection, type Findings } from './findings.js';
import { importJanitor } from './janitor.js';
import { convertTemplate, withBracesKept, type Converted } from './resources.js';
import { isComputed, type Sources } from './sources.js';

const MODULE = 'fault-remediation';
const LOG_COLLECTOR = 'log-collector-job.yaml';
const RUNGS_FOR_NO_LIMIT = 2;
/** They wait for any controller for ever. */
const LONG_WAIT = '30d';

const REBOOT = { apiGroup: 'janitor.dgxc.nvidia.com', version: 'v1alpha1', kind: 'RebootNode' };
const CHARTS_REBOOT = { ...REBOOT, templateFileName: 'nvidia-reboot.yaml' };
const CHARTS_TERMINATE = { ...REBOOT, kind: 'TerminateNode', templateFileName: 'terminate-node.yaml' };

const action = theirSection({
  apiGroup: text,
  version: text,
  kind: text,
  scope: anyText.optional(),
  namespace: anyText.optional(),
  completeConditionType: anyText.optional(),
  templateFileName: anyText.prefault(''),
  equivalenceGroup: anyText.optional(),
  supersedingEquivalenceGroups: z.array(anyText).optional(),
  impactedEntityScope: anyText.optional(),
});

const SETTINGS = {
  dryRun: flag.optional(),
  actions: z.preprocess(withoutNulls, z.record(text, action)),
  templates: z.preprocess(withoutNulls, z.record(z.string(), z.string())),
  maxRemediationAttempts: numeric(z.int().min(0)).prefault(0),
  partialRemediationEntityTypes: z.unknown().optional(),
  logCollector: z.looseObject({ enabled: flag.prefault(false), timeout: anyText.optional() }).prefault({}),
};

type TheirAction = z.output<typeof action>;

/** `sparing` names the actions before which they drain only one GPU. */
export function importRemediation(sources: Sources, sparing: string[], findings: Findings): Mapping {
  const janitor = importJanitor(sources.janitor, findings);
  const settings = findings.read(MODULE, SETTINGS, inNewestLayout(sources.modules[MODULE] ?? {}, findings));
  if (!settings) return {};
  const { maxRemediationAttempts: limit, templates, dryRun } = settings;
  const rungs = Math.min(limit || RUNGS_FOR_NO_LIMIT, MAX_RUNGS);
  const actions = new Map<string, Mapping>();
  const ladders = new Map(Object.keys(BUILT_IN_LADDERS).map((name): [string, string[]] => [name, []]));

  for (const [written, theirs] of Object.entries(settings.actions)) {
    const ladder = String(spelledAs(Object.keys(RECOMMENDED_ACTIONS), written));
    const file = theirs.templateFileName;
    try {
      const template = Object.hasOwn(templates, file) ? templates[file] : sources.template(file);
      const scoped = { ...theirs, impactedEntityScope: scopeOf(theirs, template, findings) };
      const converted =
        template === undefined
          ? standardTemplate(theirs, findings)
          : convertTemplate(template, { ...scoped, action: ladder });
      const forJanitor = janitor(converted.template.kind);
      if (!forJanitor) continue;
      const { stem, settings } = importAction(scoped, converted, sparing.includes(ladder), findings);
      const ours = { ...settings, ...forJanitor };
      // Faults share one action's request, and this template makes another request for each action.
      const own = converted.goTemplate?.text.includes('RecommendedAction')
        ? `${stem.slice(0, 30)}-${nameOf(ladder)}`
        : stem;
      const name = freeName(own, (taken) => actions.has(taken) && canonical(actions.get(taken)) !== canonical(ours));
      actions.set(name, ours);
      if (ladder !== 'NONE') ladders.set(ladder, Array<string>(rungs).fill(name));
    } catch (error) {
      findings.block(`${MODULE}.actions.${written}`, `the template ${file} cannot be used: ${messageOf(error)}`);
    }
  }

  if (rungs !== limit)
    findings.differ(`remediation.ladders: After ${rungs} attempts a node needs attention. NVSentinel would go on.`);
  findings.differ(
    'remediation.attemptWindow: As in NVSentinel, attempts are forgotten at release. With 24h, a repeat offender would not be rebooted for ever.',
  );
  findings.differ(
    'remediation: A node has one repair at a time, the strongest asked for, in place of equivalence groups. Requests are named lazaret-<node>-...',
  );
  findings.differ(
    'recovery: The next attempt needs no new event: it follows a failure, or 30m without a healthy event. A repaired node must be Ready, with all its GPUs, to be released.',
  );
  const { enabled, timeout } = settings.logCollector;
  return {
    dryRun,
    remediation: {
      actions: Object.fromEntries(actions),
      ladders: Object.fromEntries(ladders),
      attemptWindow: '0s',
      collectLogs: enabled ? importLogCollector(sources, timeout, findings) : undefined,
    },
  };
}

function nameOf(ladder: string): string {
  return (
    ladder
      .slice(0, 28)
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'custom'
  );
}

function importLogCollector(sources: Sources, timeout: string | undefined, findings: Findings): Mapping | undefined {
  const written = sources.template(LOG_COLLECTOR);
  const [job] = written ? parseTheirYaml(LOG_COLLECTOR, Buffer.from(written)) : [];
  if (!isMapping(job)) {
    findings.differ(
      "remediation.collectLogs: The log collector is not carried over, since its Job is not in the values. Name fault-remediation's ConfigMap too.",
    );
    return undefined;
  }
  findings.differ(
    "remediation.collectLogs: The Job runs in Lazaret's namespace, which needs its service account and must allow privileged pods. Set rbac.jobs in the chart.",
  );
  return { provider: 'job', timeout, template: mapTexts({ spec: job.spec }, withBracesKept) };
}

/** Without a scope their template gets no value, and to the janitor a reset of no GPU is one of all. */
function scopeOf(
  { kind, impactedEntityScope }: TheirAction,
  template: string | undefined,
  findings: Findings,
): string | undefined {
  const lacksIt = !impactedEntityScope && kind === 'GPUReset' && template?.includes('ImpactedEntityScopeValue');
  if (lacksIt) findings.differ('remediation.actions: The GPUReset has no impactedEntityScope, so GPU_UUID is taken.');
  return lacksIt ? 'GPU_UUID' : impactedEntityScope || undefined;
}

/** Older releases have one resource for all actions that restart. Helm lays its values over the chart's; TOML stands alone. */
function inNewestLayout(written: Mapping, findings: Findings): Mapping {
  const { maintenance, remediationActions, maintenanceResource, template: mount, ...rest } = written;
  const { actions, templates, template, resourceNames, ...single } = mappingAt(written, 'maintenance');
  const inline = typeof template === 'string' ? { 'maintenance.template': template } : undefined;
  const { rebootResource, template: oldest, ...resource } = mappingAt(written, 'maintenanceResource');
  const templateFileName = inline ? 'maintenance.template' : [mount, oldest].find(isMapping)?.fileName;
  const old = {
    ...(!!templateFileName && { templateFileName }),
    ...single,
    ...resource,
  };
  const isOld = actions === undefined && Object.keys(old).length > 0;
  const restarts = Object.keys(BUILT_IN_LADDERS).map(
    (name) => [name, isOld ? { ...REBOOT, ...old } : CHARTS_REBOOT] as const,
  );
  const standsAlone = remediationActions !== undefined || mount !== undefined || isComputed(written);
  const charts = { ...Object.fromEntries(restarts), ...(!isOld && { REPLACE_VM: CHARTS_TERMINATE }) };
  const defaults = isOld || !standsAlone ? charts : {};

  if ('REPLACE_VM' in defaults && actions !== null && !(isMapping(actions) && 'REPLACE_VM' in actions)) {
    findings.differ(
      'remediation.ladders.REPLACE_VM: It terminates the machine, as their chart has it since February 2026. If yours is older, remove it, or import what helm get values --all prints.',
    );
  }
  const overDefaults = actions === undefined || isMapping(actions) ? merged(defaults, actions ?? {}) : (actions ?? {});
  return {
    ...rest,
    ...(!isOld && single),
    actions: remediationActions ?? overDefaults,
    templates: isMapping(templates) ? { ...templates, ...inline } : (templates ?? inline ?? {}),
  };
}

function builtInFor(
  apiVersion: string,
  kind: string,
): [string, (typeof BUILT_IN_ACTIONS)[keyof typeof BUILT_IN_ACTIONS]] | undefined {
  return Object.entries(BUILT_IN_ACTIONS).find(
    ([, { template }]) => template.apiVersion === apiVersion && template.kind === kind,
  );
}

function standardTemplate({ apiGroup, version, kind, templateFileName }: TheirAction, findings: Findings): Converted {
  const template = builtInFor(`${apiGroup}/${version}`, kind)?.[1].template;
  if (!template) throw new Error('it was not found; name that file or its ConfigMap too');
  const isChartsOwn = [CHARTS_REBOOT, CHARTS_TERMINATE].some(
    (own) => own.templateFileName === templateFileName && own.kind === kind,
  );
  if (templateFileName && !isChartsOwn)
    findings.differ(`remediation.actions: ${templateFileName} was not found, so a plain ${kind} is made.`);
  return { template };
}

function importAction(
  { impactedEntityScope, completeConditionType }: TheirAction,
  converted: Converted,
  spares: boolean,
  findings: Findings,
): { stem: string; settings: Mapping } {
  const { template, goTemplate } = converted;
  const [name, builtIn] = builtInFor(template.apiVersion, template.kind) ?? [];
  const namesGpu = goTemplate
    ? impactedEntityScope === 'GPU_UUID' && /ImpactedEntityScopeValue|GPU_UUID/.test(goTemplate.text)
    : JSON.stringify(template).includes('{{ gpuUuids }}');
  // Only this effect spares the other GPUs' pods.
  const lesser = spares && namesGpu ? 'gpu-reset' : 'other';
  const common = { provider: 'resource', impactedEntityScope, ...converted };
  if (goTemplate) {
    findings.differ(
      "goTemplate: It is given the fault that asks for the repair. An event's text stays text, even where it looks like a number. Event IDs are the request's name, and trace IDs are empty.",
    );
  }
  if (impactedEntityScope) {
    findings.differ(
      `remediation.actions: A fault that names no ${impactedEntityScope} gets no ${template.kind}, as in NVSentinel. Its whole node is drained, and needs attention.`,
    );
  }
  if (name && builtIn) {
    const { effect, success, failure } = builtIn;
    if (name === 'gpu-reset')
      findings.differ('remediation.actions: A GPUReset that completes without success counts as failed.');
    return { stem: name, settings: { ...common, effect: effect === 'gpu-reset' ? lesser : effect, success, failure } };
  }
  const condition = completeConditionType || 'NodeReady';
  findings.differ(
    `remediation.actions: A ${template.kind} that has not ended after ${LONG_WAIT} is deleted, and has failed. Lazaret needs RBAC for that kind.`,
  );
  const outcome = { success: [{ condition }], failure: [{ condition, status: 'False' }] };
  return {
    stem: template.kind.toLowerCase().slice(0, 55),
    settings: { ...common, effect: lesser, timeout: LONG_WAIT, ...outcome },
  };
}
