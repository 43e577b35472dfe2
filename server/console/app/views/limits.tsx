import type { VNode } from 'preact';
import { describeSilence } from '../../../../core/controls.js';
import type { BreakerView } from '../../../../core/limits/summary.js';
import { numberText } from '../format.js';
import { OrderButton } from '../orders/dialog.js';
import { pause, resume, silence, trip, unsilence } from '../orders/of-fleet.js';
import { Facts, NodeLinks, Panel, View, type Parent } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { WorkflowLink } from '../parts/temporal.js';
import { Relative } from '../parts/time.js';
import { fullestFirst, UsageList } from '../parts/usage.js';
import { useRead } from '../reads.js';
import { useCaller } from '../session.js';

export function LimitsView(): VNode {
  return (
    <View title="Limits" quiet>
      <Loaded from={useRead('getBreaker', {})}>
        {(breaker) => (
          <div class="halves">
            <div class="stack">
              <Breaker {...breaker} />
              <Pauses {...breaker} />
              <Silences {...breaker} />
            </div>
            <div class="stack">
              <Panel title="Use of each limit" tools={<span class="muted">Fullest first</span>}>
                {breaker.usage.length > 0 ? (
                  <UsageList usage={fullestFirst(breaker.usage)} />
                ) : (
                  <Empty title="No limit is in force">
                    The config has no breaker and no budget, or no worker has run yet.
                  </Empty>
                )}
              </Panel>
            </div>
          </div>
        )}
      </Loaded>
    </View>
  );
}

function Breaker({ state, permits, waiting, disrupting }: BreakerView): VNode {
  const gate = (name: keyof typeof permits): string =>
    `${numberText(permits[name])} granted, ${numberText(waiting[name])} in line`;
  const facts = {
    'Quarantine permits': gate('quarantine'),
    'Disrupt permits': gate('disrupt'),
    Disrupting: disrupting.length > 0 && <NodeLinks nodes={disrupting.map(({ node }) => node)} />,
  };
  const tools = (
    <>
      {state === 'closed' && <OrderButton order={trip()} />}
      <WorkflowLink id="breaker" isRunning />
    </>
  );
  return (
    <Panel
      title="Breaker"
      beside={<span class={state === 'closed' ? 'tag green' : 'tag red'}>{state}</span>}
      tools={tools}
    >
      <div class="padded">
        <Facts of={facts} />
      </div>
    </Panel>
  );
}

function Pauses({ pauses }: BreakerView): VNode {
  const caller = useCaller().name;
  return (
    <Panel title="Pauses" count={pauses.length} tools={<OrderButton order={pause()} />}>
      {pauses.length === 0 && (
        <Empty title="No pause is on">A pause stops drains and repairs. Quarantines go on.</Empty>
      )}
      <ul class="items">
        {pauses.map((one) => (
          <Control key={one.name} {...one} action={<OrderButton order={resume(one, caller)} />}>
            <strong>{one.name}</strong> <code>{one.selector || 'all nodes'}</code>
          </Control>
        ))}
      </ul>
    </Panel>
  );
}

function Silences({ silences }: BreakerView): VNode {
  return (
    <Panel title="Silences" count={silences.length} tools={<OrderButton order={silence()} />}>
      {silences.length === 0 && (
        <Empty title="No silence is on">A silence keeps a monitor's faults from counting.</Empty>
      )}
      <ul class="items">
        {silences.map((one) => (
          <Control key={one.id} {...one} action={<OrderButton order={unsilence(one)} />}>
            <strong>{describeSilence(one)}</strong>{' '}
            <span class="muted">
              ends <Relative at={one.until} />
            </span>
          </Control>
        ))}
      </ul>
    </Panel>
  );
}

function Control({
  by,
  at,
  reason,
  action,
  children,
}: Parent & { by: string; at: number; reason: string; action: VNode }): VNode {
  return (
    <li class="control">
      <div>
        <p>{children}</p>
        <p class="muted">
          {by}, <Relative at={at} />
          {reason && `: ${reason}`}
        </p>
      </div>
      {action}
    </li>
  );
}
