import { z } from 'zod';
import { anyText, flag, text, withoutNulls } from '../../config/fields.js';
import { messageOf } from '../../core/text.js';
import type { Mapping } from '../../platform/mapping.js';
import { switchable, theirSection, type Findings } from './findings.js';
import { convertTemplate, type Converted } from './resources.js';
import type { Sources } from './sources.js';

const KEY = 'fault-quarantine.validation';

const unused = z.unknown().optional();

export const validation = switchable(
  theirSection({
    enabled: flag.prefault(false),
    apiGroup: text.prefault('nvsentinel.nvidia.com'),
    version: text.prefault('v1alpha1'),
    kind: text.prefault('ValidationRequest'),
    resource: unused,
    partialDrainEnabled: unused,
    templateMountPath: unused,
    templateFileName: anyText.optional(),
    templates: z.preprocess(withoutNulls, z.record(z.string(), z.string())).prefault({}),
    ruleSets: z
      .array(z.looseObject({ enabled: flag.prefault(true), tests: z.array(text).prefault([]) }))
      .prefault([{ tests: ['dcgm-diag-test'] }]),
  }),
).prefault({});

type Settings = z.output<typeof validation>;

/** Gives the section `recovery`. */
export function importValidation(settings: Settings, sources: Sources, findings: Findings): Mapping | undefined {
  const { enabled, kind, ruleSets } = settings;
  if (!enabled) return undefined;
  if (kind !== 'ValidationRequest') {
    findings.block(KEY, `only the kind ValidationRequest is known; write recovery.verify for ${kind}`);
    return undefined;
  }
  const tests = [...new Set(ruleSets.flatMap((set) => (set.enabled ? set.tests : [])))].sort();
  if (tests.length === 0) {
    findings.differ(`${KEY} has no rule set with tests, so nothing is verified.`);
    return undefined;
  }
  try {
    const request = requestOf(settings, tests, sources, findings);
    findings.differ(
      'recovery.verify: Every whole-node repair is followed by the tests of all validation rule sets, whatever their rules match. A node that recovers with no repair is not tested. Lazaret needs RBAC for ValidationRequest.',
    );
    const verify = { ...request, success: [{ phase: 'Succeeded' }], failure: [{ phase: 'Failed' }] };
    return { verifyGpuReset: false, verify };
  } catch (error) {
    findings.block(KEY, `its template cannot be used: ${messageOf(error)}`);
    return undefined;
  }
}

function requestOf(settings: Settings, tests: string[], sources: Sources, findings: Findings): Converted {
  const { apiGroup, version, kind, templates, templateFileName: file = Object.keys(templates)[0] } = settings;
  const written = file && (Object.hasOwn(templates, file) ? templates[file] : sources.template(file));
  if (written) return convertTemplate(written, { apiGroup, version, kind, tests });
  if (file) findings.differ(`recovery.verify: ${file} was not found, so a plain ${kind} is made.`);
  return { template: { apiVersion: `${apiGroup}/${version}`, kind, spec: { nodes: [{ name: '{{ node }}' }], tests } } };
}
