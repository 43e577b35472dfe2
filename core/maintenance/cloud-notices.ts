/** What clouds and their agents write on a Node before they take its machine down. */
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import { clip, printable } from '../text.js';

export const CLOUDS = ['gke', 'aks', 'aws', 'nebius'] as const;
export type Cloud = (typeof CLOUDS)[number];

export interface CloudNotice {
  cloud: Cloud;
  /** Tells it from the same cloud's other notices for the machine. */
  id: string;
  text: string;
  /** When the cloud will act. With none, that may be at any moment. */
  at?: number;
  /** The cloud is at work, so it is too late to begin. */
  hasBegun?: boolean;
}

type Reading = Omit<CloudNotice, 'cloud'> | undefined;

const GKE_TIME = 'cloud.google.com/scheduled-maintenance-time';
const GKE_TAINT = 'cloud.google.com/impending-node-termination';
const AWS_TAINTS = ['spot-itn', 'scheduled-maintenance'].map((name) => `aws-node-termination-handler/${name}`);
const TIME_IN_TEXT = /\d{1,2} [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT|\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)/;

const READERS: Record<Cloud, (node: Node) => Reading> = {
  gke(node) {
    const seconds = node.metadata.labels?.[GKE_TIME] ?? '';
    const scheduled = /^\d{9,11}$/.test(seconds)
      ? { id: seconds, text: GKE_TIME, at: 1000 * Number(seconds) }
      : undefined;
    const taint = fromTaint(node, [GKE_TAINT]);
    // The taint is the last call for the scheduled event, if there is one.
    return taint ? { ...taint, id: scheduled?.id ?? taint.id } : scheduled;
  },
  aks(node) {
    const notice = fromCondition(conditionOf(node, 'VMEventScheduled'));
    // A freeze stops the machine for seconds, and a drain would cost its jobs far more.
    if (!notice || /^Freeze\b/.test(notice.text)) return undefined;
    return { ...notice, hasBegun: /^\w+ Started\b/.test(notice.text) };
  },
  aws: (node) => fromTaint(node, AWS_TAINTS),
  nebius: (node) => fromCondition(conditionOf(node, 'NebiusMaintenanceScheduled')),
};

export function cloudNoticesOn(node: Node): CloudNotice[] {
  return CLOUDS.flatMap((cloud) => {
    const reading = READERS[cloud](node);
    return reading ? { cloud, ...reading } : [];
  });
}

function fromTaint({ spec }: Node, keys: string[]): Reading {
  const taint = spec.taints?.find(({ key }) => keys.includes(key));
  return taint && { id: `${taint.key}=${taint.value ?? ''}`, text: taint.key };
}

function fromCondition(condition: Condition | undefined): Reading {
  if (condition?.status !== 'True') return undefined;
  const text = clip(printable(condition.message || condition.type), 200);
  const at = Date.parse(TIME_IN_TEXT.exec(text)?.[0] ?? '') || undefined;
  return { id: String(at ?? condition.lastTransitionTime), text, at };
}
