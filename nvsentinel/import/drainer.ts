import { z } from 'zod';
import { anyText, choice, flag, numeric, text } from '../../config/fields.js';
import { messageOf } from '../../core/text.js';
import type { Mapping } from '../../platform/mapping.js';
import { switchable, theirSection, type Findings } from './findings.js';
import { globsFor } from './namespaces.js';
import { convertTemplate } from './resources.js';
import type { Sources } from './sources.js';

const MODULE = 'node-drainer';
const HARSHEST_FIRST = ['Immediate', 'DeleteAfterTimeout', 'AllowCompletion'] as const;

const mode = choice(HARSHEST_FIRST);
const count = numeric(z.int().min(0));
const optionalText = anyText.prefault('');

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
  partialRemediationEntityTypes: z.unknown().optional(),
  customDrain: switchable(
    theirSection({
      enabled: flag.prefault(false),
      nodeSelector: z.unknown().optional(),
      templateConfigMapName: optionalText,
      templateMountPath: optionalText,
      templateFileName: anyText.prefault('drain-template.yaml'),
      namespace: anyText.prefault('nvsentinel'),
      apiGroup: optionalText,
      version: optionalText,
      kind: optionalText,
      resource: optionalText,
      statusConditionType: optionalText,
      statusConditionStatus: optionalText,
      timeout: anyText.optional(),
    }),
  ).prefault({}),
};

type Settings = z.output<z.ZodObject<typeof SETTINGS>>;

export function importDrainer(sources: Sources, findings: Findings): { config: Mapping; partialDrain: boolean } {
  const settings = findings.read(MODULE, SETTINGS, sources.modules[MODULE] ?? {});
  if (!settings) return { config: {}, partialDrain: false };
  const systemNamespaces = globsFor(settings.systemNamespaces);
  if (!systemNamespaces) {
    findings.block(`${MODULE}.systemNamespaces`, 'only names, groups, |, ?, . and .* can be written as globs');
  }
  if (settings.drainGPUPods) {
    findings.block(
      `${MODULE}.drainGPUPods`,
      'Lazaret reboots no node under running pods, so it drains those without GPUs too',
    );
  }
  findings.differ('drain.systemNamespaces: The namespace lazaret is added.');
  findings.differ(
    `drain: A pod that has not been Ready for ${settings.notReadyTimeoutMinutes}m is still waited for, as is one stuck terminating on a Ready node. An overdue drain needs attention, and goes on.`,
  );
  const drain = {
    policies: importPolicies(settings, findings),
    systemNamespaces: systemNamespaces && [...new Set([...systemNamespaces, 'lazaret'])],
    external: importCustomDrain(settings.customDrain, sources, findings),
  };
  return { config: { dryRun: settings.dryRun, drain }, partialDrain: settings.partialDrainEnabled };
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
  if (!coversAll && written.length > 0) {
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
    const template = sources.template(templateFileName);
    if (template === undefined) throw new Error('it was not found; name that file or its ConfigMap too');
    const success = [{ condition: statusConditionType, status: statusConditionStatus || 'True' }];
    const external = {
      nodeSelector: nodeSelector || undefined,
      template: convertTemplate(template, custom),
      success,
      timeout,
    };
    findings.differ(
      'drain.external: After the custom drain, the pods that remain are drained by the policies. Its resource is deleted at release.',
    );
    return external;
  } catch (error) {
    findings.block(`${MODULE}.customDrain`, `the template ${templateFileName} cannot be used: ${messageOf(error)}`);
    return undefined;
  }
}
