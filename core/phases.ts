export const PHASES = [
  'pending',
  'held',
  'quarantined',
  'draining',
  'remediating',
  'awaiting-healthy',
  'verifying',
  'needs-attention',
  'opted-out',
] as const;

export type Phase = (typeof PHASES)[number];

export type Outcome = 'released' | 'overridden' | 'node-gone' | 'no-action';
