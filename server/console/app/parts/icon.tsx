import type { VNode } from 'preact';

const RING = 'M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11';

/** Each phase has a shape of its own, so that none is told by colour alone. */
const PATHS = {
  healthy: 'M3 8.5l3.5 3.5l6.5-7.5',
  pending: `${RING}M8 5.5V8l2 1.5`,
  held: 'M5.5 3.5v9M10.5 3.5v9',
  quarantined: 'M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5',
  draining: 'M8 2.5v11M3.5 9L8 13.5L12.5 9',
  remediating: 'M13 9.5a5.2 5.2 0 1 1-.5-4M13 2v4H9',
  'awaiting-healthy': 'M1.5 8.5h3l2-5l3 9l2-4h3',
  verifying: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3 3',
  'needs-attention': 'M8 2.5v7M8 13v.2',
  'opted-out': `${RING}M4.2 11.8l7.6-7.6`,
  'not-ready': 'M4 4l8 8M12 4l-8 8',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  outside: 'M6.5 3.5H3V13h9.5V9.5M9.5 2.5h4v4M13.5 2.5l-6 6',
  theme: `${RING}v11M8 5.5h4.5M8 8h5.5M8 10.5h4.5`,
  leave: 'M6.5 2.5H3v11h3.5M7 8h7M11 5l3 3l-3 3',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
