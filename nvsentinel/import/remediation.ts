import { z } from 'zod';
import { anyText, flag, numeric, spelledAs, text, withoutNulls } from '../../config/fields.js';
import { BUILT_IN_ACTIONS, BUILT_IN_LADDERS } from '../../config/sections/built-in-actions.js';
import { MAX_RUNGS } from '../../config/sections/repair.js';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import type { Manifest } from '../../core/policy.js';
import { canonical, messageOf } from '../../core/text.js';
import { isMapping, mappingAt, merged, type Mapping } from '../../platform/mapping.js';
import { freeName, theirSection, type Findings } from './findings.js';
import { convertTemplate } from './resources.js';
import type { Sources } from './sources.js';

const MODULE = 'fault-remediation';
const RUNGS_FOR_NO_LIMIT = 2;
/** They wait for any controller for ever. */
const LONG_WAIT = '30d';

const REBOOT = { apiGroup: 'janitor.dgxc.nvidia.com', version: 'v1alpha1', kind: 'RebootNode' };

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
  logCollector: z.looseObject({ enabled: flag.prefault(false) }).prefault({}),
};

type TheirAction = z.output<typeof action>;

export function importRemediation(sources: Sources, partialDrain: boolean, findings: Findings): Mapping {
  const settings = findings.read(MODULE, SETTINGS, inNewestLayout(sources.modules[MODULE] ?? {}));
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
      const manifest =
        template === undefined
          ? standardTemplate(theirs, findings)
          : convertTemplate(template, { ...theirs, action: ladder });
      const { stem, ours } = importAction(theirs, manifest, partialDrain, findings);
      const name = freeName(stem, (taken) => actions.has(taken) && canonical(actions.get(taken)) !== canonical(ours));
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
  if (settings.logCollector.enabled)
    findings.differ('remediation.collectLogs: The log collector is not carried over. Put its Job there.');
  return {
    dryRun,
    remediation: { actions: Object.fromEntries(actions), ladders: Object.fromEntries(ladders), attemptWindow: '0s' },
  };
}

/** Older releases have one resource for all actions that restart. Helm lays its values over the chart's; TOML stands alone. */
function inNewestLayout(written: Mapping): Mapping {
  const { maintenance, remediationActions, maintenanceResource, template: mount, ...rest } = written;
  const { actions, templates = {}, template, resourceNames, ...single } = mappingAt(written, 'maintenance');
  const inline = typeof template === 'string' ? { 'maintenance.template': template } : undefined;
  const templateFileName = inline ? 'maintenance.template' : mappingAt(written, 'template').fileName;
  const restart = { ...REBOOT, templateFileName, ...single, ...mappingAt(written, 'maintenanceResource') };
  const defaults = Object.fromEntries(Object.keys(BUILT_IN_LADDERS).map((name) => [name, restart]));
  const overDefaults = isMapping(actions) ? merged(defaults, actions) : (actions ?? defaults);
  // Their chart's own template may be overridden without being named.
  const chartsOwn = isMapping(templates) &&
    'nvidia-reboot.yaml' in templates && { '': templates['nvidia-reboot.yaml'] };
  return {
    ...rest,
    actions: remediationActions ?? overDefaults,
    templates: isMapping(templates) ? { ...templates, ...inline, ...chartsOwn } : (templates ?? {}),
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

function standardTemplate({ apiGroup, version, kind, templateFileName }: TheirAction, findings: Findings): Manifest {
  const template = builtInFor(`${apiGroup}/${version}`, kind)?.[1].template;
  if (!template) throw new Error('it was not found; name that file or its ConfigMap too');
  if (templateFileName)
    findings.differ(`remediation.actions: ${templateFileName} was not found, so a plain ${kind} is made.`);
  return template;
}

function importAction(
  theirs: TheirAction,
  template: Manifest,
  partialDrain: boolean,
  findings: Findings,
): { stem: string; ours: Mapping } {
  const [name, builtIn] = builtInFor(template.apiVersion, template.kind) ?? [];
  const forOneGpu = JSON.stringify(template).includes('{{ gpuUuids }}');
  // Only this effect spares the other GPUs' pods.
  const lesser = partialDrain && forOneGpu ? 'gpu-reset' : 'other';
  if (name && builtIn) {
    const { effect, success, failure } = builtIn;
    if (name === 'gpu-reset')
      findings.differ('remediation.actions: A GPUReset that completes without success counts as failed.');
    return {
      stem: name,
      ours: { provider: 'resource', effect: effect === 'gpu-reset' ? lesser : effect, template, success, failure },
    };
  }
  const condition = theirs.completeConditionType || 'NodeReady';
  findings.differ(
    `remediation.actions: A ${template.kind} that has not ended after ${LONG_WAIT} is deleted, and has failed. Lazaret needs RBAC for that kind.`,
  );
  return {
    stem: template.kind.toLowerCase().slice(0, 55),
    ours: {
      provider: 'resource',
      effect: lesser,
      timeout: LONG_WAIT,
      template,
      success: [{ condition }],
      failure: [{ condition, status: 'False' }],
    },
  };
}
