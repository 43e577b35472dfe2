import { z } from 'zod';
import { anyText, choice, flag, numeric, text } from '../../config/fields.js';
import { messageOf } from '../../core/text.js';
import { merged, type Mapping } from '../../platform/mapping.js';
import { switchable, theirSection, type Findings } from './findings.js';
import { globsFor } from './namespaces.js';
import { convertTemplate } from './resources.js';
import type { Sources } from './sources.js';

const MODULE = 'node-drainer';
/** Their drainer puts it on each custom drain, and plug-ins may look for it. */
const NODE_LABEL = 'nvsentinel.nvidia.com/node-name';
const HARSHEST_FIRST = ['Immediate', 'DeleteAfterTimeout', 'AllowCompletion'] as const;

const mode = choice(HARSHEST_FIRST);
const count = numeric(z.int().min(0));
const optionalText = anyText.prefault('');

/** For each type of entity, the actions that drain only its pods. */
export const partialTypes = z.record(z.string(), z.looseObject({ scopedActions: z.array(text).optional() }).nullable());

type PartialTypes = z.output<typeof partialTypes>;

const SETTINGS = {
  dryRun: flag.optional(),
  evictionTimeoutInSeconds: count.prefault(60),
  deleteAfterTimeoutMinutes: count.prefault(60),
  notReadyTimeoutMinutes: count.prefault(5),
  systemNamespaces: anyText.prefault('^(nvsentinel|kube-system|gpu-operator|gmp-system|network-operator|skyhook)$'),
  userNamespaces: z.array(theirSection({ name: text, mode })).prefault([]),
  podDrainPolicies: z
    .array(
      theirSection({
        name: optionalText,
        namespace: optionalText,
        podSelector: z.unknown().optional(),
        ownerKinds: z.array(text).optional(),
        mode,
      }),
    )
    .prefault([]),
  drainGPUPods: flag.prefault(false),
  partialDrainEnabled: flag.prefault(false),
  partialRemediationEntityTypes: partialTypes.optional(),
  customDrain: switchable(
    theirSection({
      enabled: flag.prefault(false),
      nodeSelector: z.unknown().optional(),
      templateConfigMapName: anyText.prefault('drain-template'),
      templateMountPath: optionalText,
      templateFileName: anyText.prefault('drain-template.yaml'),
      namespace: anyText.prefault('nvsentinel'),
      apiGroup: optionalText,
      version: optionalText,
      kind: optionalText,
      resource: optionalText,
      statusConditionType: optionalText,
      statusConditionStatus: optionalText,
      // Their chart has 30m there, and their code reads a number of seconds.
      timeout: anyText.prefault('30m').transform((written) => written.trim().replace(/^\d+$/, '$&s')),
    }),
  ).prefault({}),
};

type Settings = z.output<z.ZodObject<typeof SETTINGS>>;

export function importDrainer(
  sources: Sources,
  findings: Findings,
): { config: Mapping; partial?: { enabled: boolean; types?: PartialTypes } } {
  const settings = findings.read(MODULE, SETTINGS, sources.modules[MODULE] ?? {});
  if (!settings) return { config: {} };
  const systemNamespaces = globsFor(settings.systemNamespaces);
  if (!systemNamespaces) {
    findings.block(`${MODULE}.systemNamespaces`, 'only names, groups, |, ?, . and .* can be written as globs');
  }
  findings.differ('drain.systemNamespaces: The namespace lazaret is added.');
  findings.differ(
    `drain: A pod that has not been Ready for ${settings.notReadyTimeoutMinutes}m is still waited for, as is one stuck terminating on a Ready node. An overdue drain needs attention, and goes on.`,
  );
  const policies = importPolicies(settings, findings);
  if (settings.drainGPUPods) {
    const [key, cause] = [`${MODULE}.drainGPUPods`, 'Lazaret reboots no node under running pods, so it'];
    if (policies.some(({ mode }) => mode !== 'AllowCompletion'))
      findings.block(key, `${cause} would remove those without GPUs too`);
    else
      findings.differ(`${key}: ${cause} waits for those without GPUs too. Give them a policy with the mode Immediate.`);
  }
  const drain = {
    policies,
    systemNamespaces: systemNamespaces && [...new Set([...systemNamespaces, 'lazaret'])],
    external: importCustomDrain(settings.customDrain, sources, findings),
  };
  const partial = { enabled: settings.partialDrainEnabled, types: settings.partialRemediationEntityTypes };
  return { config: { dryRun: settings.dryRun, drain }, partial };
}

/** The actions before which only the faulty GPU's pods are drained. */
export function partlyDrained(
  enabled: boolean | undefined,
  types: PartialTypes | undefined,
  findings: Findings,
): string[] {
  if (!enabled) return [];
  const { GPU_UUID: gpus, ...others } = types ?? {};
  for (const type of Object.keys(others).filter((name) => others[name])) {
    findings.differ(
      `partialRemediationEntityTypes.${type}: Only a GPU can be drained alone. For this, the whole node is.`,
    );
  }
  return gpus?.scopedActions ?? ['COMPONENT_RESET'];
}

function importPolicies(settings: Settings, findings: Findings): Mapping[] {
  const { podDrainPolicies, userNamespaces, customDrain, evictionTimeoutInSeconds } = settings;
  // They put a namespace in the mode of every entry that matches it, and here the first match wins.
  const byNamespace = HARSHEST_FIRST.flatMap((harshness) =>
    userNamespaces.filter((entry) => entry.mode === harshness).map(({ name, mode }) => ({ namespace: name, mode })),
  );
  const byPod = podDrainPolicies.map(({ name, namespace, ...policy }) => ({ namespace: namespace || '*', ...policy }));
  const onlyCustom = customDrain.enabled && !customDrain.nodeSelector;
  const written: { namespace: string; mode: string }[] = onlyCustom ? [] : byPod.length > 0 ? byPod : byNamespace;
  const modes = new Set(written.map((policy) => policy.mode));

  if (written === byNamespace && modes.size > 1) {
    findings.differ(
      'drain.policies: Where entries overlap, the harshest mode wins in NVSentinel, so it comes first here. Move an exception up if that was not meant.',
    );
  }
  if (modes.has('Immediate')) {
    findings.differ(
      `drain.policies: An evicted pod gets its own grace period, not ${evictionTimeoutInSeconds}s, and is never force-deleted.`,
    );
  }
  if (modes.has('DeleteAfterTimeout')) {
    findings.differ(
      "drain.policies: DeleteAfterTimeout counts from the start of the drain, not from the event, and grants a pod's grace period.",
    );
  }
  const coversAll = written.some(
    ({ namespace, mode, ...terms }) => namespace === '*' && !Object.values(terms).some(Boolean),
  );
  if (!coversAll && !onlyCustom) {
    findings.differ(
      'drain.policies: NVSentinel repairs a node under pods that no entry matches. The last policy here waits for them.',
    );
  }
  const timeout = `${settings.deleteAfterTimeoutMinutes || 60}m`;
  return [
    ...written.map((policy) => (policy.mode === 'DeleteAfterTimeout' ? { ...policy, timeout } : policy)),
    ...(coversAll ? [] : [{ namespace: '*', mode: 'AllowCompletion' }]),
  ];
}

function importCustomDrain(custom: Settings['customDrain'], sources: Sources, findings: Findings): Mapping | undefined {
  if (!custom.enabled) return undefined;
  const { templateFileName, nodeSelector, statusConditionType, statusConditionStatus, timeout } = custom;
  try {
    const template = sources.template(templateFileName, custom.templateConfigMapName);
    if (template === undefined) throw new Error('it was not found; name that file or its ConfigMap too');
    const success = [{ condition: statusConditionType, status: statusConditionStatus || 'True' }];
    const converted = convertTemplate(template, custom);
    const external = {
      nodeSelector: nodeSelector || undefined,
      ...converted,
      template: merged({ ...converted.template }, { metadata: { labels: { [NODE_LABEL]: '{{ node }}' } } }),
      success,
      timeout,
    };
    findings.differ(
      `drain.external: It is asked to drain the whole node, and the pods that remain are then drained by the policies. After ${timeout} the node needs attention. Its resource is deleted at release. Lazaret needs RBAC for ${converted.template.kind}.`,
    );
    return external;
  } catch (error) {
    findings.block(`${MODULE}.customDrain`, `the template ${templateFileName} cannot be used: ${messageOf(error)}`);
    return undefined;
  }
}
