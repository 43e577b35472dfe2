import type { VNode } from 'preact';
import { utilization, type Usage } from '../../../../core/limits/breaker-state.js';
import { numberText } from '../format.js';
import { Meter } from './layout.js';

const COUNTED: Record<Usage['bound'], string> = {
  window: 'newly quarantined',
  'long-window': 'newly quarantined, long window',
  quarantined: 'quarantined',
  disrupting: 'disrupted',
  'groups-disrupting': 'groups disrupted',
  unhealthy: 'unhealthy',
};

export function fullestFirst(usage: Usage[]): Usage[] {
  return usage.toSorted((a, b) => utilization(b) - utilization(a));
}

export function UsageList({ usage }: { usage: Usage[] }): VNode {
  return (
    <div class="stack padded">
      {usage.map((one) => {
        const { name, group, bound, used, allowed } = one;
        const share = utilization(one);
        return (
          <div class="use">
            <span>
              <strong>{name}</strong> <span class="muted">{[group, COUNTED[bound]].filter(Boolean).join(' · ')}</span>
            </span>
            <span class={share >= 1 ? 'number toned amber' : 'number'}>
              {numberText(used)} of {numberText(allowed)}
              {share >= 1 && ', full'}
            </span>
            <Meter parts={[{ share, tone: share >= 1 ? 'amber' : 'blue' }]} />
          </div>
        );
      })}
    </div>
  );
}
