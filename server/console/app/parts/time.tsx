import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { timeText } from '../../../../core/duration.js';
import { briefSpan, momentText, timeOf } from '../format.js';

interface At {
  at: string | number;
}

const ticking = new Set<(now: number) => void>();
setInterval(() => {
  if (!document.hidden) for (const tick of ticking) tick(Date.now());
}, 1000);

/** Renders the caller anew each second, together with all others. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    ticking.add(tick);
    return () => void ticking.delete(tick);
  }, []);
  return Date.now();
}

function Time({ at, text }: At & { text: string }): VNode {
  const exact = timeText(timeOf(at));
  return (
    <time dateTime={exact} title={exact}>
      {text}
    </time>
  );
}

export function Moment({ at }: At): VNode {
  return <Time at={at} text={momentText(at)} />;
}

export function Age({ at }: At): VNode {
  return <Time at={at} text={briefSpan(useNow() - timeOf(at))} />;
}

/** `5m ago` or `in 2h`. */
export function Relative({ at }: At): VNode {
  const ahead = timeOf(at) - useNow();
  return <Time at={at} text={ahead > 1000 ? `in ${briefSpan(ahead)}` : `${briefSpan(-ahead)} ago`} />;
}
