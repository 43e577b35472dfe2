import type { UseQueryResult } from '@tanstack/preact-query';
import type { ComponentChildren, VNode } from 'preact';
import type { Parent } from './layout.js';

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="notice">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Failure({ error, retry }: { error: Error; retry: () => unknown }): VNode {
  return (
    <div class="notice red" role="alert">
      <strong>This could not be loaded</strong>
      <p>{error.message}</p>
      <button onClick={() => void retry()}>Try again</button>
    </div>
  );
}

interface LoadedProps<Data> {
  from: UseQueryResult<Data>;
  children: (data: Data) => ComponentChildren;
}

/** What was loaded once stays in sight when a refresh fails. The frame then says how old it is. */
export function Loaded<Data>({ from, children }: LoadedProps<Data>): VNode {
  if (from.data !== undefined) return <>{children(from.data)}</>;
  return from.error ? <Failure error={from.error} retry={from.refetch} /> : <Loading />;
}
