import { expect, it } from 'vitest';
import { traceTarget } from '../../../platform/telemetry/trace-target.js';

const [ENDPOINT, PROTOCOL] = ['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_PROTOCOL'];
const [OWN_ENDPOINT, OWN_PROTOCOL] = ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL'];
const ON = { [ENDPOINT]: 'http://c:4318' };

it.each([
  {},
  { [ENDPOINT]: ' ' },
  { OTEL_SERVICE_NAME: 'x', [PROTOCOL]: 'grpc' },
  { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: 'http://c:4318' },
  { ...ON, OTEL_SDK_DISABLED: 'TRUE' },
  { ...ON, OTEL_TRACES_EXPORTER: 'None' },
])('sends nowhere with %j', (env) => expect(traceTarget(env)).toBeUndefined());

it.each([
  [ON, 'http/protobuf', 'http://c:4318/v1/traces'],
  [
    { ...ON, OTEL_SDK_DISABLED: 'false', OTEL_TRACES_EXPORTER: 'console, otlp' },
    'http/protobuf',
    'http://c:4318/v1/traces',
  ],
  [{ [ENDPOINT]: 'https://c/otlp/\r\n', [OWN_ENDPOINT]: '' }, 'http/protobuf', 'https://c/otlp/v1/traces'],
  [
    { ...ON, [OWN_ENDPOINT]: 'http://d/in', [PROTOCOL]: 'grpc', [OWN_PROTOCOL]: 'HTTP/JSON' },
    'http/json',
    'http://d/in',
  ],
  [{ [ENDPOINT]: 'c:4317', [PROTOCOL]: 'grpc' }, 'grpc', 'c:4317'],
])('with %j sends %s to %s', (env, protocol, url) => expect(traceTarget(env)).toEqual({ protocol, url }));

it.each([
  [{ [ENDPOINT]: 'c:4318' }, `${ENDPOINT} must be a URL such as http://collector:4318`],
  [{ ...ON, [OWN_ENDPOINT]: 'http://user:hunter2@' }, `${OWN_ENDPOINT} must be a URL such as http://collector:4318`],
  [{ ...ON, [PROTOCOL]: 'http' }, `${PROTOCOL} must be one of http/protobuf, http/json, grpc`],
  [{ ...ON, OTEL_TRACES_EXPORTER: 'zipkin' }, 'OTEL_TRACES_EXPORTER must be otlp or none'],
  [{ OTEL_TRACES_EXPORTER: 'otlp' }, `OTEL_TRACES_EXPORTER is set, but ${ENDPOINT} is not`],
])('names what is wrong with %j', (env, message) => expect(() => traceTarget(env)).toThrow(new Error(message)));
