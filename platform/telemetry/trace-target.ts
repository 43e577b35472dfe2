const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;

export interface TraceTarget {
  protocol: (typeof PROTOCOLS)[number];
  url: string;
}

/**
 * Where the standard `OTEL_*` variables send spans, if anywhere. Left to itself, the SDK would turn to localhost when an
 * endpoint is missing or unreadable. Throws if they ask for what cannot be done, without quoting a URL's password.
 */
export function traceTarget(env: NodeJS.ProcessEnv): TraceTarget | undefined {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  const nameOf = (setting: string): string =>
    read(`OTEL_EXPORTER_OTLP_TRACES_${setting}`)
      ? `OTEL_EXPORTER_OTLP_TRACES_${setting}`
      : `OTEL_EXPORTER_OTLP_${setting}`;

  const exporters = read('OTEL_TRACES_EXPORTER')
    ?.toLowerCase()
    .split(/\s*,\s*/);
  if (read('OTEL_SDK_DISABLED')?.toLowerCase() === 'true' || exporters?.includes('none')) return undefined;
  if (exporters && !exporters.includes('otlp')) throw new Error('OTEL_TRACES_EXPORTER must be otlp or none');

  const [endpointName, protocolName] = [nameOf('ENDPOINT'), nameOf('PROTOCOL')];
  const endpoint = read(endpointName);
  if (!endpoint && exporters) throw new Error(`OTEL_TRACES_EXPORTER is set, but ${endpointName} is not`);
  if (!endpoint) return undefined;

  const protocol = PROTOCOLS.find((known) => known === (read(protocolName)?.toLowerCase() ?? 'http/protobuf'));
  if (!protocol) throw new Error(`${protocolName} must be one of ${PROTOCOLS.join(', ')}`);
  const written = protocol === 'grpc' && !endpoint.includes('://') ? `https://${endpoint}` : endpoint;
  if (!/^https?:\/\//.test(written) || !URL.canParse(written)) {
    throw new Error(`${endpointName} must be a URL such as http://collector:${protocol === 'grpc' ? 4317 : 4318}`);
  }
  const isBase = protocol !== 'grpc' && endpointName === 'OTEL_EXPORTER_OTLP_ENDPOINT';
  return { protocol, url: isBase ? endpoint.replace(/\/?$/, '/v1/traces') : endpoint };
}
