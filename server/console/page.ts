import type { FastifyInstance } from 'fastify';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { digest } from '../../core/text.js';
import { packageRoot } from '../../platform/package-root.js';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** With Trusted Types and no policy, the browser itself refuses to make markup of any text. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-cache',
};

interface Asset {
  body: Buffer;
  type: string;
  etag: string;
}

/** Serves the console's few files. They hold no data, so they need no token. Any other path is one of its views. */
export async function routeConsole(app: FastifyInstance): Promise<void> {
  const assets = await readAssets(join(packageRoot(), 'dist/console'));
  const page = assets.get('index.html');
  if (!page) throw new Error('the console has not been built; run npm run build');
  for (const path of ['/', '/ui']) app.get(path, (_request, reply) => reply.redirect('/ui/'));
  app.get<{ Params: { '*': string } }>('/ui/*', ({ params, headers }, reply) => {
    const { body, type, etag } = assets.get(params['*']) ?? page;
    reply.headers({ ...HEADERS, etag }).type(type);
    return headers['if-none-match'] === etag ? reply.code(304).send() : reply.send(body);
  });
}

async function readAssets(folder: string): Promise<Map<string, Asset>> {
  const assets = new Map<string, Asset>();
  for (const name of await readdir(folder)) {
    const body = await readFile(join(folder, name));
    const type = TYPES[extname(name)] ?? 'application/octet-stream';
    assets.set(name, { body, type, etag: `"${digest(body.toString('latin1'))}"` });
  }
  return assets;
}
