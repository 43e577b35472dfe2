import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import { listSome } from '../../../../core/text.js';
import { OrderButton } from '../orders/dialog.js';
import { reset } from '../orders/of-fleet.js';
import { Banner } from '../parts/layout.js';
import { Relative, useNow } from '../parts/time.js';
import { staleRead, useRead } from '../reads.js';

/** Longer than any wait between two answers, unless one hangs. */
const LATE_MS = 10_000;

export function Pulse(): VNode {
  const { dataUpdatedAt } = useRead('getOverview', {});
  const isLate = useNow() - dataUpdatedAt > LATE_MS;
  const [tone, text] = staleRead() ? ['red', 'Stale'] : isLate ? ['amber', 'Waiting'] : ['green', 'Live'];
  return <span class={`pulse ${tone}`}>{text}</span>;
}

/** What changes the meaning of everything below it. */
export function Warnings(): VNode {
  const { trip, restored, problem, pauses = [] } = useRead('getBreaker', {}).data ?? {};
  const { dryRun } = useRead('getOverview', {}).data ?? {};
  return (
    <>
      <Staleness />
      {restored && (
        <Banner tone="red" title="Standing still:">
          {restored}
        </Banner>
      )}
      {trip && (
        <Banner tone="red" title="The breaker is tripped:" action={<OrderButton order={reset()} />}>
          {trip.reason}{' '}
          <span class="muted">
            ({trip.by}, <Relative at={trip.at} />)
          </span>
        </Banner>
      )}
      {problem && (
        <Banner tone="red" title="No permit is granted:">
          {problem}
        </Banner>
      )}
      {pauses.length > 0 && (
        <Banner
          tone="amber"
          icon="held"
          title="Drains and repairs are paused:"
          action={<Link href="/limits">Pauses</Link>}
        >
          {listSome(
            pauses.map(({ name, selector }) => `${name} (${selector || 'all nodes'})`),
            3,
          )}
        </Banner>
      )}
      {dryRun && (
        <Banner tone="blue" icon="opted-out" title="Dry run:">
          Lazaret says what it would do, and changes no node.
        </Banner>
      )}
    </>
  );
}

function Staleness(): VNode | null {
  useNow();
  const stale = staleRead();
  if (!stale) return null;
  return (
    <Banner tone="amber" title="This is not current:">
      {stale.error.message}. You see what was known <Relative at={stale.since} />, and the page keeps trying.
    </Banner>
  );
}
