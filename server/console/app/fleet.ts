import type { UseQueryResult } from '@tanstack/preact-query';
import { useMemo } from 'preact/hooks';
import type { ResultOf } from './api.js';
import type { Look } from './parts/phase.js';
import { useRead } from './reads.js';

export type OpenNode = ResultOf<'getOverview'>['open'][number];

export interface Fleet {
  overview: UseQueryResult<ResultOf<'getOverview'>>;
  map: UseQueryResult<ResultOf<'getFleetMap'>>;
  open: Map<string, OpenNode>;
  lookOf: (node: string) => Look;
}

/** Where each node stands comes apart from its phase, which changes far more often. */
export function useFleet(by?: string): Fleet {
  const overview = useRead('getOverview', {});
  const map = useRead('getFleetMap', { by: by || undefined }, { keep: true });
  const looks = useMemo(() => {
    const open = new Map(overview.data?.open.map((one) => [one.node, one]));
    const notReady = new Set(map.data?.notReady);
    const lookOf = (node: string): Look => open.get(node)?.phase ?? (notReady.has(node) ? 'not-ready' : 'healthy');
    return { open, lookOf };
  }, [overview.data, map.data]);
  return { overview, map, ...looks };
}
