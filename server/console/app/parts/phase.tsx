import type { VNode } from 'preact';
import type { Phase } from '../../../../core/phases.js';
import { Icon } from './icon.js';

/** A node with no episode may still be down, and then it must not look well. */
export type Look = Phase | 'healthy' | 'not-ready';

export function lookText(look: Look): string {
  return look === 'not-ready' ? 'not Ready' : look;
}

export function PhaseBadge({ phase }: { phase: Look }): VNode {
  return (
    <span class={`badge ${phase}`}>
      <Icon name={phase} />
      {lookText(phase)}
    </span>
  );
}
