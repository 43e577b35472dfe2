import { chromium, type BrowserContextOptions } from 'playwright-core';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';
import { systemProgram } from './tools.js';

export const browserPath = systemProgram('chromium');

/** The last flag also stops what the browser itself would fetch. */
const ARGS = [
  ...['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-sync'],
  `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${LOOPBACK}`,
];

/** A browser that reaches nothing but loopback. `complaints` has its pages' errors, and what they asked for elsewhere. */
export async function openBrowser() {
  const browser = await chromium.launch({ executablePath: browserPath, args: ARGS });
  const complaints: string[] = [];
  async function newPage(options?: BrowserContextOptions) {
    const page = await browser.newPage({ serviceWorkers: 'block', ...options });
    page.setDefaultTimeout(90_000);
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && complaints.push(line.text()));
    await page.route(
      (url) => url.hostname !== LOOPBACK,
      (route) => (complaints.push(route.request().url()), route.abort()),
    );
    return page;
  }
  return { newPage, complaints, close: () => browser.close() };
}

export type TestBrowser = Awaited<ReturnType<typeof openBrowser>>;
