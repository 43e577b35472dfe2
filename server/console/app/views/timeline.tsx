import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ResultOf } from '../api.js';
import { chaptersOf, phasesOf, type Chapter } from '../episodes.js';
import { briefSpan } from '../format.js';
import { Meter, Panel, type Tone } from '../parts/layout.js';
import { PhaseBadge } from '../parts/phase.js';
import { Empty, Loaded } from '../parts/states.js';
import { Moment, useNow } from '../parts/time.js';
import { useRead } from '../reads.js';

type Entry = ResultOf<'getHistory'>['items'][number];

const STEP = 200;
const UNFOLDED = 2;
const TONES: Record<string, Tone> = {
  fault: 'red',
  failure: 'red',
  clear: 'green',
  outcome: 'green',
  warning: 'amber',
  breaker: 'amber',
  operator: 'blue',
};

export function Timeline({ node }: { node: string }): VNode {
  const [limit, setLimit] = useState(STEP);
  const history = useRead('getHistory', { node, limit }, { keep: true });
  return (
    <Panel title="Timeline" tools={<span class="muted">Newest first, in UTC</span>}>
      <Loaded from={history}>
        {({ items }) => (
          <>
            {items.length === 0 && (
              <Empty title="Nothing has happened to this node">Its faults and repairs will be told here.</Empty>
            )}
            {chaptersOf(items)
              .reverse()
              .map((chapter, index) => (
                <Story
                  key={chapter.episode ?? chapter.entries[0]?.at}
                  chapter={chapter}
                  isUnfolded={index < UNFOLDED}
                  isLatest={index === 0}
                />
              ))}
            {items.length >= limit && (
              <footer>
                <button onClick={() => setLimit(limit + STEP)}>Show earlier</button>
              </footer>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Story({
  chapter,
  isUnfolded,
  isLatest,
}: {
  chapter: Chapter<Entry>;
  isUnfolded: boolean;
  isLatest: boolean;
}): VNode {
  const { episode, outcome, entries } = chapter;
  const [first, last] = [entries[0], entries.at(-1)];
  const [unfolded] = useState(isUnfolded);
  const now = useNow();
  const isOpen = isLatest && !outcome;
  const phases = phasesOf(chapter, isOpen ? now : Date.parse(last?.at ?? ''));
  const total = phases.reduce((sum, { took }) => sum + took, 0);
  return (
    <details class="episode" open={unfolded}>
      <summary>
        <strong>{episode === undefined ? 'In service' : `Episode ${episode}`}</strong>
        <span class="muted">{first && <Moment at={first.at} />}</span>
        {episode !== undefined && (outcome ?? isOpen) && (
          <span class={outcome ? 'tag green' : 'tag amber'}>{outcome ?? 'open'}</span>
        )}
        {total > 0 && <span class="count">{briefSpan(total)}</span>}
      </summary>
      {total > 0 && (
        <Meter
          parts={phases.map(({ phase, took }) => ({
            share: took / total,
            tone: phase,
            title: `${phase}: ${briefSpan(took)}`,
          }))}
        />
      )}
      <ol class="entries">
        {entries.toReversed().map((entry) => (
          <Line {...entry} />
        ))}
      </ol>
    </details>
  );
}

function Line({ node, at, kind, phase, by, text }: Entry): VNode {
  return (
    <li>
      <Moment at={at} />
      {phase ? (
        <PhaseBadge phase={phase} />
      ) : (
        <span class={`badge ${TONES[kind] ?? 'grey'}`}>{kind === 'order' ? 'request' : kind}</span>
      )}
      <span>
        {!node && kind !== 'incident' && kind !== 'maintenance' && <span class="tag">fleet</span>}{' '}
        {kind === 'operator' && <strong>{by}: </strong>}
        {phase && text.startsWith(`${phase}: `) ? text.slice(phase.length + 2) : text}
      </span>
    </li>
  );
}
