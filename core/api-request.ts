interface Route {
  method: 'GET' | 'POST';
  path: string;
}

/** A `{field}` of the path is taken from the input. The other fields are the query of a GET, or the body of a POST. */
export function requestFor({ method, path }: Route, input: object): { path: string; body: string } {
  const rest = new Map<string, unknown>(Object.entries(input).filter(([, value]) => value !== undefined));
  const filled = path.replace(/\{(\w+)\}/g, (_match, field: string) => {
    const value = String(rest.get(field));
    rest.delete(field);
    return encodeURIComponent(value);
  });
  if (method === 'POST') return { path: filled, body: JSON.stringify(Object.fromEntries(rest)) };
  const query = new URLSearchParams();
  for (const [field, value] of rest) for (const one of [value].flat()) query.append(field, String(one));
  const search = query.toString();
  return { path: search ? `${filled}?${search}` : filled, body: '' };
}
