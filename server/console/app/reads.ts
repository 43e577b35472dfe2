import { QueryCache, QueryClient, useQuery, type UseQueryResult } from '@tanstack/preact-query';
import { call, hasStatus, type InputOf, type ResultOf } from './api.js';
import type { RouteName } from './routes.js';

const USUAL_INTERVAL_MS = 3000;
/** For what changes slowly, or costs the worker more. */
const INTERVAL_MS: Partial<Record<RouteName, number>> = { getFleetMap: 10_000, whoami: 60_000, getReport: 300_000 };

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error, { queryKey: [name] }) {
      // A token expires, or its role is taken away, while the page is open.
      if (name !== 'whoami' && hasStatus(error, 401, 403)) void queries.refetchQueries({ queryKey: ['whoami'] });
    },
  }),
  defaultOptions: {
    // The browser's "offline" says nothing of a server on this machine.
    queries: {
      retry: false,
      networkMode: 'always',
      staleTime: 1000,
      refetchOnWindowFocus: ({ state }) => !hasStatus(state.error, 401, 403),
    },
    mutations: { networkMode: 'always' },
  },
});

/** An operation's answer, kept current. While only `limit` or a filter changes, `keep` shows the last answer meanwhile. */
export function useRead<Name extends RouteName>(
  name: Name,
  input: InputOf<Name>,
  { keep = false } = {},
): UseQueryResult<ResultOf<Name>> {
  return useQuery<ResultOf<Name>>({
    queryKey: [name, input],
    queryFn: () => call(name, input),
    refetchInterval({ state: { error } }) {
      // Asking again would not help, and each refusal goes into the audit.
      if (hasStatus(error, 400, 401, 403)) return false;
      return (!error && INTERVAL_MS[name]) || USUAL_INTERVAL_MS;
    },
    // The tab's title counts the nodes that need a person.
    refetchIntervalInBackground: name === 'getOverview',
    placeholderData: keep ? (last) => last : undefined,
  });
}

/** The oldest of what is in sight and could not be refreshed. */
export function staleRead(): { since: number; error: Error } | undefined {
  const [oldest] = queries
    .getQueryCache()
    .findAll({ type: 'active' })
    .flatMap(({ state: { data, error, dataUpdatedAt: since } }) =>
      data !== undefined && error ? { since, error } : [],
    )
    .sort((a, b) => a.since - b.since);
  return oldest;
}
