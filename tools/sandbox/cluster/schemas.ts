/** The schemas of the simulated kinds. As with the real ones, the API server prunes a field that is not listed. */

const text = { type: 'string' };
const time = { type: 'string', format: 'date-time' };
const matching = (pattern: string): object => ({ type: 'string', pattern });
const oneOf = (...values: string[]): object => ({ type: 'string', enum: values });
const listOf = (items: object): object => ({ type: 'array', items });
const hex = (digits: number): string => `[0-9a-fA-F]{${digits}}`;
/** For parts that Lazaret neither writes nor reads. */
const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

function fields(properties: Record<string, object>, ...required: string[]): object {
  return { type: 'object', properties, required };
}

const conditions = listOf(
  fields(
    {
      type: text,
      status: oneOf('True', 'False', 'Unknown'),
      reason: matching('^[A-Za-z]([\\w,:]*\\w)?$'),
      message: text,
      lastTransitionTime: time,
      observedGeneration: { type: 'integer' },
    },
    'type',
    'status',
    'reason',
    'message',
    'lastTransitionTime',
  ),
);
const progress = { conditions, startTime: time, completionTime: time };

/** RebootNode and TerminateNode. */
export const POWER_REQUEST = fields({
  spec: fields({ nodeName: text, force: { type: 'boolean', default: false } }, 'nodeName', 'force'),
  status: fields(progress),
});

const selector = fields({
  uuids: listOf(matching(`^GPU-${[8, 4, 4, 4, 12].map(hex).join('-')}$`)),
  pciBusIDs: listOf(matching(`^${hex(4)}:${hex(2)}:${hex(2)}\\.${hex(1)}$`)),
});

export const GPU_RESET = fields({
  spec: fields({ nodeName: { ...text, minLength: 1 }, selector }, 'nodeName'),
  status: fields({ ...progress, phase: text, jobRef: fields({ kind: text, name: text, namespace: text }) }),
});

export const VALIDATION_REQUEST = fields(
  {
    spec: fields({ nodes: listOf(fields({ name: text }, 'name')), tests: listOf(text) }, 'nodes'),
    status: fields({
      ...progress,
      phase: oneOf('Pending', 'Running', 'Succeeded', 'Failed'),
      skipped: fields({ nodes: listOf(text), tests: listOf(text) }),
      testGroups: listOf(anything),
    }),
  },
  'spec',
);

const PERIOD = '(\\d+[smh])+';
const claim = fields(
  {
    nodeClassRef: fields({ group: text, kind: text, name: text }, 'group', 'kind', 'name'),
    requirements: listOf(fields({ key: text, operator: text, values: listOf(text) }, 'key', 'operator')),
    expireAfter: { ...matching(`^(${PERIOD}|Never)$`), default: '720h' },
    terminationGracePeriod: matching(`^${PERIOD}$`),
  },
  'nodeClassRef',
  'requirements',
);

export const NODE_CLAIM = fields(
  {
    spec: { ...claim, 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'spec is immutable' }] },
    status: fields({ conditions, nodeName: text, providerID: text }),
  },
  'spec',
);

const remediation = fields({
  remediationStrategy: { ...oneOf('Automatic', 'ResourceDeletion', 'OutOfServiceTaint'), default: 'Automatic' },
});

export const REMEDIATION = fields({
  spec: remediation,
  status: fields({ conditions, phase: text, lastError: text, timeAssumedRebooted: time }),
});

export const REMEDIATION_TEMPLATE = fields(
  { spec: fields({ template: fields({ spec: remediation }, 'spec') }, 'template'), status: fields({}) },
  'spec',
);

/** It stands for no real kind, so tests may put what they like into it. */
export const DRAIN_REQUEST = fields(
  { spec: { ...anything, ...fields({ nodeName: text }, 'nodeName') }, status: anything },
  'spec',
);
