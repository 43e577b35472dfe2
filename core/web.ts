/** The message leaves the URL out, since it may hold a token. */
export function urlProblem(written: string): string | undefined {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return 'must be an http or https URL';
  return url.username || url.password ? 'must not hold credentials; use secretFile or secretEnv' : undefined;
}

/** `fetch` would refuse any other, and quote it. */
export function isHeaderValue(value: string): boolean {
  return /^[\t\x20-\x7e]*$/.test(value);
}
