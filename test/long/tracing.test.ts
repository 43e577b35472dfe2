import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { startCollector, type Span } from '../support/collector.js';
import type { Serve } from '../support/lazaret.js';
import { configWith, ended, idle, lastingFault, OPT_OUT } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { grpcCall } from '../support/senders.js';
import { until } from '../support/until.js';

const SECRET = 'correct-horse-battery';
const CALLER = '00f067aa0ba902b7';
const TELL_IF_LOADED = `process.on('exit', () =>
  console.error('SDK loaded:', Object.keys(require.cache).some((file) => /opentelemetry.(?!api)/.test(file))));`;

let rig: Rig;
let collector: Awaited<ReturnType<typeof startCollector>>;
let serves: Serve[] = [];

beforeAll(async () => {
  collector = await startCollector();
  rig = await startRig({ ...configWith(), nvsentinel: { metrics: true } }, { serve: false });
  await writeFile(join(rig.dir, 'tell.cjs'), TELL_IF_LOADED);
});
afterAll(() => rig.close().finally(() => collector.close()));

async function restart(ingest: NodeJS.ProcessEnv, worker = ingest) {
  await stop();
  const common = { NODE_OPTIONS: `--require ${join(rig.dir, 'tell.cjs')}` };
  serves = await Promise.all([
    rig.startServe({ role: 'ingest', env: { ...common, ...ingest } }),
    rig.startServe({ role: 'worker', env: { ...common, ...worker } }),
  ]);
}

/** Returns the logs. */
async function stop() {
  const stopping = serves.splice(0);
  for (const { code } of await Promise.all(stopping.map((serve) => serve.kill('SIGTERM')))) expect(code).toBe(0);
  const logs = stopping.map((serve) => serve.logs());
  expect(logs.join()).not.toMatch(/nondetermin|without waiting any longer/i);
  return logs;
}

function inJson(more: NodeJS.ProcessEnv = {}) {
  const pace = { OTEL_BSP_SCHEDULE_DELAY: '100' };
  return { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', ...pace, ...more };
}

function newTrace(flags = '01') {
  const traceId = randomBytes(16).toString('hex');
  return { traceId, traceparent: `00-${traceId}-${CALLER}-${flags}` };
}

async function post(traceparent: string, ...events: object[]) {
  const init = { method: 'POST', headers: { traceparent }, body: JSON.stringify(events) };
  return (await fetch(`${rig.serve.url}/v1/events`, init)).status;
}

/** Waits for a span of this name, in a trace or about a node. */
function spanOf(subject: string, name: string) {
  const matches = (span: Span) =>
    span.name === name && [span.traceId, span.attributes['k8s.node.name']].includes(subject);
  return until(`the span ${name} of ${subject}`, () => collector.spans().findLast(matches));
}

const stored = () =>
  Promise.all([
    rig.db.collection('events').countDocuments({ span: { $exists: true } }),
    rig.db
      .collection('ledgers')
      .countDocuments({ $or: [{ trace: { $exists: true } }, { 'wake.span': { $exists: true } }] }),
  ]);

test('with no endpoint, or when switched off, nothing is loaded, stored or sent', async () => {
  await restart({ OTEL_SERVICE_NAME: 'quiet' }, inJson({ OTEL_SDK_DISABLED: 'true' }));
  await rig.addNode('switched');
  expect(await post(newTrace().traceparent, lastingFault('switched'))).toBe(202);
  await rig.reaches('switched', 'needs-attention');
  await idle(rig, 'switched');
  expect(await stop()).toEqual(Array(2).fill(expect.stringContaining('SDK loaded: false')));
  expect([await stored(), collector.exports]).toEqual([[0, 0], []]);
});

describe('with a collector', () => {
  beforeAll(() =>
    restart(
      inJson({ OTEL_EXPORTER_OTLP_HEADERS: `x-key=${SECRET}`, OTEL_RESOURCE_ATTRIBUTES: 'k8s.cluster.name=east' }),
      inJson({ OTEL_SERVICE_NAME: 'repairs' }),
    ),
  );

  test('a workflow that began without tracing goes on, in a trace of its own', async () => {
    const clear = newTrace();
    await post(clear.traceparent, healthyFor(lastingFault('switched')));
    expect(await ended(rig, 'switched')).toBe('released');
    const { traceId } = await spanOf('switched', 'nodeWorkflow');
    expect([(await spanOf('switched', 'release')).traceId, (await spanOf('switched', 'signal')).traceId]).toEqual([
      traceId,
      clear.traceId,
    ]);
  });

  test("one trace leads from the sender's span through ingest and the worker to the release", async () => {
    const { traceId, traceparent } = newTrace();
    await rig.addNode('traced');
    await post(traceparent, gpuFault('traced', { message: SECRET, metadata: { password: SECRET } }));
    expect(await ended(rig, 'traced')).toBe('released');

    const request = await spanOf(traceId, 'POST /v1/events');
    const journal = await spanOf(traceId, 'journal');
    const workflow = await spanOf(traceId, 'nodeWorkflow');
    const fold = await until('the fold', () =>
      collector.spans().find(({ spanId }) => spanId === workflow.parentSpanId),
    );
    expect([request.parentSpanId, journal.parentSpanId, fold.parentSpanId]).toEqual([
      CALLER,
      request.spanId,
      journal.spanId,
    ]);
    for (const name of [
      'signal',
      'decide',
      'askPermit',
      'startDrain',
      'placeOrder',
      'followOrder',
      'release',
      'close',
    ]) {
      await spanOf(traceId, name);
    }
    expect(workflow.attributes).toMatchObject({ 'temporal.workflow.id': 'node/traced', 'lazaret.outcome': 'released' });
    expect(request.resource).toMatchObject({
      'service.name': 'lazaret',
      'k8s.cluster.name': 'east',
      'lazaret.role': 'ingest',
    });
    expect(workflow.resource).toMatchObject({ 'service.name': 'repairs', 'lazaret.role': 'worker' });

    const clearing = () =>
      collector
        .spans()
        .find((span) => span.traceId !== traceId && span.links.some(({ spanId }) => spanId === fold.spanId));
    expect((await until("the clear's link to this trace", clearing)).attributes['lazaret.change']).toBe('clear');
    expect(collector.exports.map(({ key }) => key)).toContain(SECRET);
    expect(collector.exports.map(({ body }) => body).join()).not.toContain(SECRET);
    expect(await rig.db.collection('ledgers').findOne({ _id: 'traced' as never })).not.toHaveProperty('trace');
  });

  test('gRPC is traced alike, and a pass links to each node that it marks', async () => {
    const { traceId, traceparent } = newTrace();
    const nodes = ['first', 'second'];
    await Promise.all(nodes.map((node) => rig.addNode(node)));
    const events = nodes.map((node) => lastingFault(node));
    expect((await grpcCall(rig.serve.grpcAddress, { events }, { headers: [`traceparent: ${traceparent}`] })).code).toBe(
      'OK',
    );
    expect((await spanOf(traceId, 'datamodels.PlatformConnector/HealthEventOccurredV1')).parentSpanId).toBe(CALLER);

    for (const node of nodes) {
      await rig.reaches(node, 'needs-attention');
      // A pass that is too slow leaves the node to its workflow.
      const isMarking = ({ name, attributes }: Span) =>
        ['mark', 'quarantine'].includes(name) && attributes['k8s.node.name'] === node;
      const marking = await until(`the marking of ${node}`, () => collector.spans().find(isMarking));
      expect(marking.traceId).toBe(traceId);
      if (marking.name !== 'mark') continue;
      const pass = await until('the pass', () =>
        collector.spans().find(({ spanId }) => spanId === marking.links[0]?.spanId),
      );
      expect([pass.name, pass.links.map(({ spanId }) => spanId)]).toEqual([
        'protect',
        expect.arrayContaining([marking.spanId]),
      ]);
    }
  });

  test('a refusal is a failed span, and a broken traceparent costs no event', async () => {
    const { traceId, traceparent } = newTrace();
    expect(await post(traceparent, { nodeName: SECRET })).toBe(400);
    expect(await spanOf(traceId, 'POST /v1/events')).toMatchObject({
      status: { code: 2 },
      attributes: { 'error.type': '400' },
    });
    expect(collector.exports.map(({ body }) => body).join()).not.toContain(SECRET);

    await rig.addNode('garbled');
    expect(await post('00-nonsense', lastingFault('garbled'))).toBe(202);
    await spanOf((await spanOf('garbled', 'fold')).traceId, 'decide');
  });

  test('the events of an opted-out node are counted by its label, and have a span', async () => {
    await rig.addNode('aside', { labels: { [OPT_OUT]: 'False' } });
    const counted = async () => {
      const text = await (await fetch(`${serves[1]?.url}/metrics`)).text();
      const ours = /^lazaret_opted_out_events_total{label="lazaret.dev\/managed=false"} (\d+)$/m;
      const theirs = /^nvsentinel_platform_connector_metadata_skip_label_gated_total (\d+)$/m;
      return [ours, theirs].map((series) => Number(series.exec(text)?.[1] ?? 0));
    };
    // The worker has then seen the label.
    await until('a lease on the counting', () => rig.db.collection('leases').findOne({ _id: 'opt-outs' as never }));

    const { traceId, traceparent } = newTrace();
    const report = gpuFault('aside');
    await post(traceparent, report, gpuFault('aside', { isFatal: false, checkName: 'Warm' }), lastingFault('garbled'));
    await rig.send(report, healthyFor(report));
    await expect.poll(counted).toEqual([3, 3]);
    expect((await spanOf(traceId, 'opted-out')).attributes).toEqual({
      'k8s.node.name': 'aside',
      'lazaret.label': `${OPT_OUT}=false`,
      'lazaret.events': 2,
    });
  });

  test('a trace that its sender does not sample has no spans in the worker either', async () => {
    const { traceId, traceparent } = newTrace('00');
    await rig.addNode('unsampled');
    await post(traceparent, lastingFault('unsampled'));
    await rig.reaches('unsampled', 'needs-attention');
    await idle(rig, 'unsampled');
    expect(await stop()).toEqual(Array(2).fill(expect.stringContaining('SDK loaded: true')));
    expect(
      collector.spans().filter((span) => span.traceId === traceId || span.attributes['k8s.node.name'] === 'unsampled'),
    ).toEqual([]);
  });
});

test('spans go as protobuf by default, or by gRPC', async () => {
  const common = { OTEL_EXPORTER_OTLP_HEADERS: 'x-key=k', OTEL_BSP_SCHEDULE_DELAY: '100' };
  await restart(
    { ...common, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/own/path` },
    { ...common, OTEL_EXPORTER_OTLP_ENDPOINT: collector.grpcUrl, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' },
  );
  await rig.send(healthyFor(lastingFault('first')));
  const carrying = (name: string) => collector.exports.filter(({ key, body }) => key === 'k' && body.includes(name));
  await expect.poll(() => carrying('journal')[0]).toMatchObject({ path: '/own/path', type: 'application/x-protobuf' });
  await expect.poll(() => carrying('nodeWorkflow')[0]).toMatchObject({ type: 'grpc' });
});

test('a collector that never answers holds up no repair and no shutdown', async () => {
  const forEver = { OTEL_EXPORTER_OTLP_TIMEOUT: '86400000', OTEL_BSP_EXPORT_TIMEOUT: '86400000' };
  await restart(inJson({ OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}/stuck`, ...forEver }));
  await rig.addNode('unheard');
  await rig.send(gpuFault('unheard'));
  expect(await ended(rig, 'unheard')).toBe('released');
  await expect.poll(() => collector.exports.filter(({ path }) => path === '/stuck/v1/traces')).toHaveLength(2);
  await stop();
});

test('a workflow that began with tracing goes on without, as when the endpoint is wrong', async () => {
  await restart({ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' });
  await rig.send(healthyFor(lastingFault('second')));
  expect(await ended(rig, 'second')).toBe('released');
  const complaint = /tracing is off: OTEL_EXPORTER_OTLP_ENDPOINT must be a URL.*SDK loaded: false/s;
  expect(await stop()).toEqual(Array(2).fill(expect.stringMatching(complaint)));
});
