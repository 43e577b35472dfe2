const segment = encodeURIComponent;

export interface Collection {
  apiVersion: string;
  plural: string;
  namespace?: string;
}

/** The path of a collection, or with `name` of one object in it. */
export function pathOf({ apiVersion, plural, namespace }: Collection, name?: string): string {
  const scope = namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${groupPath(apiVersion)}${scope}/${segment(plural)}${name ? `/${segment(name)}` : ''}`;
}

export function groupPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion.split('/').map(segment).join('/')}`;
}

export function nodePath(name?: string): string {
  return pathOf({ apiVersion: 'v1', plural: 'nodes' }, name);
}

export function podPath(namespace?: string, name?: string): string {
  return pathOf({ apiVersion: 'v1', plural: 'pods', namespace }, name);
}
