import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { useLocation } from 'wouter-preact';
import type { Group } from '../../../../core/fleet-map.js';
import type { Fleet } from '../fleet.js';
import { numberText } from '../format.js';
import { Icon } from './icon.js';
import { nodeHref } from './layout.js';
import { PhaseBadge, type Look } from './phase.js';
import { Age } from './time.js';

/** From so many nodes on, the cells are small. */
const LARGE_FLEET = 400;
/** From so many nodes on, a group takes the whole width. */
const BROAD_GROUP = 100;
const TIP_WIDTH = 270;

interface MapProps {
  groups: Group[];
  fleet: Fleet;
  /** The node whose page this is. */
  current?: string;
}

/** One cell for each node. Cells have no handlers of their own, and a group is drawn again only if it has changed. */
export function NodeMap({ groups, fleet, current }: MapProps): VNode {
  const [, navigate] = useLocation();
  const [tip, setTip] = useState<HTMLElement>();
  const sections = useMemo(
    () =>
      groups.map((group, index) => (
        <Cells
          key={group.name}
          group={group}
          looks={group.nodes.map(fleet.lookOf)}
          isFirst={index === 0}
          current={current}
        />
      )),
    [groups, fleet.lookOf, current],
  );
  const size = groups.reduce((sum, { nodes }) => sum + nodes.length, 0);

  function onClick(event: MouseEvent): void {
    const node = cellOf(event)?.dataset.node;
    if (!node || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    setTip(undefined);
    navigate(nodeHref(node));
  }

  const point = (event: Event): void => setTip(cellOf(event));
  const leave = (): void => setTip(undefined);
  return (
    <>
      <div
        class={size >= LARGE_FLEET ? 'map large' : 'map'}
        onClick={onClick}
        onKeyDown={moveFocus}
        onMouseOver={point}
        onFocusIn={point}
        onMouseLeave={leave}
        onFocusOut={leave}
      >
        {sections}
      </div>
      {tip?.isConnected && <Tip cell={tip} fleet={fleet} />}
    </>
  );
}

interface CellsProps extends Pick<MapProps, 'current'> {
  group: Group;
  looks: Look[];
  isFirst: boolean;
}

function Cells({ group: { name, nodes }, looks, isFirst, current }: CellsProps): VNode {
  return useMemo(() => {
    const unwell = looks.filter((look) => look !== 'healthy').length;
    return (
      <section class={nodes.length >= BROAD_GROUP ? 'broad' : undefined}>
        <h3>
          <span>{name}</span>
          <span class="count">
            {unwell > 0 ? `${numberText(unwell)} of ${numberText(nodes.length)} unwell` : numberText(nodes.length)}
          </span>
        </h3>
        <div class="cells">
          {nodes.map((node, index) => {
            const look = looks[index] ?? 'healthy';
            return (
              <a
                key={node}
                class={`cell ${look}`}
                href={`/ui${nodeHref(node)}`}
                data-node={node}
                aria-label={`${node}: ${look}`}
                aria-current={node === current ? 'page' : undefined}
                tabIndex={isFirst && index === 0 ? 0 : -1}
              >
                {look !== 'healthy' && <Icon name={look} />}
              </a>
            );
          })}
        </div>
      </section>
    );
  }, [nodes, looks.join(), isFirst, current]);
}

function Tip({ cell, fleet }: { cell: HTMLElement; fleet: Fleet }): VNode {
  const { node = '' } = cell.dataset;
  const { left, top, bottom } = cell.getBoundingClientRect();
  const since = fleet.open.get(node)?.since;
  const place = top > innerHeight / 2 ? { bottom: `${innerHeight - top + 6}px` } : { top: `${bottom + 6}px` };
  return (
    <div class="tip" style={{ ...place, left: `${Math.min(left, innerWidth - TIP_WIDTH)}px` }} aria-hidden="true">
      <strong>{node}</strong>
      <span class="row">
        <PhaseBadge phase={fleet.lookOf(node)} />
        {since && <Age at={since} />}
      </span>
    </div>
  );
}

function cellOf({ target }: Event): HTMLElement | undefined {
  return (target instanceof Element && target.closest<HTMLElement>('a.cell')) || undefined;
}

/** Left and right go from node to node, and up and down from group to group. Tab leaves the map. */
function moveFocus(event: KeyboardEvent): void {
  const cell = cellOf(event);
  if (!cell || event.altKey || event.metaKey) return;
  const group = cell.closest('section');
  const [before, after] = [group?.previousElementSibling, group?.nextElementSibling];
  const targets: Record<string, Element | null | undefined> = {
    ArrowLeft: cell.previousElementSibling ?? before?.querySelector('.cell:last-child'),
    ArrowRight: cell.nextElementSibling ?? after?.querySelector('.cell'),
    ArrowUp: before?.querySelector('.cell'),
    ArrowDown: after?.querySelector('.cell'),
  };
  const target = targets[event.key];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
}
