import { useSearchParams } from 'wouter-preact';

/** A view's setting, kept in its URL so that a link shows the same. */
export function useParameter(name: string, usual = ''): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value === usual) next.delete(name);
    else next.set(name, value);
    setParameters(next, { replace: true });
  }
  return [parameters.get(name) ?? usual, set];
}
