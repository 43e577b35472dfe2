import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Resource } from '../../../core/kubernetes.js';
import { LOOPBACK } from '../servers/ports.js';
import { loopbackCertificate } from './certificate.js';

export interface Review {
  uid: string;
  kind: { kind: string };
  operation: 'CREATE' | 'UPDATE' | 'DELETE';
  object: Resource | null;
  oldObject: Resource | null;
}

/** `unanswered` closes the connection, so the API server reports the webhook as down. */
export type Ruling = 'allowed' | 'unanswered' | { code: number; message: string; reason?: string; details?: object };

export interface AdmissionServer {
  url: string;
  cert: string;
  close: () => void;
}

/** A validating admission webhook on a free loopback port. */
export async function startAdmissionServer(rule: (review: Review) => Promise<Ruling>): Promise<AdmissionServer> {
  async function serve(call: IncomingMessage, reply: ServerResponse): Promise<void> {
    const { request } = (await json(call)) as { request: Review };
    const ruling = await rule(request);
    if (ruling === 'unanswered') return void reply.destroy();
    const verdict = ruling === 'allowed' ? { allowed: true } : { allowed: false, status: ruling };
    const review = {
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: { uid: request.uid, ...verdict },
    };
    reply.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify(review));
  }

  const { cert, key } = await loopbackCertificate();
  // Closing an idle connection could cross the API server's next call on it, which would then fail.
  const server = createServer({ cert, key, keepAliveTimeout: 0 }, (call, reply) => {
    serve(call, reply).catch(() => reply.destroy());
  });
  await once(server.listen(0, LOOPBACK).unref(), 'listening');
  const url = `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  return { url, cert, close: () => server.close().closeAllConnections() };
}
