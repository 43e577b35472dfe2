import { openBrowser } from '../../test/support/browser.js';
import { addNode, gpuFault } from '../../tools/sandbox/cluster/index.js';
import { watchCordons } from '../lab/arrivals.js';
import type { Workload } from '../lab/figures.js';
import { inLab, inParallel, names } from '../lab/lab.js';
import { post } from '../lab/senders.js';
import { untilQuiet } from '../lab/usage.js';

const RACK_SIZE = 18;
const OPEN_EVERY = 50;
const WATCH_MS = 12_000;

/** Runs in the page: the longest that its thread was busy at a stretch. */
const LONGEST_STALL = `new Promise((resolve) => {
  let [last, longest] = [performance.now(), 0];
  setInterval(() => ([last, longest] = [performance.now(), Math.max(longest, performance.now() - last)]), 4);
  setTimeout(() => resolve(longest), ${WATCH_MS});
})`;

export const fleetConsole: Workload = {
  title: 'The console in Chromium, with 10,000 nodes in racks of 18, of which 200 need a person',
  targets: {},
  run: (scale) =>
    inLab(async (lab) => {
      const nodes = names('node', 10_000 * scale);
      await inParallel(16, [...nodes.entries()], ([index, node]) =>
        addNode(lab.kube, node, { labels: { rack: `rack-${Math.floor(index / RACK_SIZE)}` } }),
      );
      const cordoned = await watchCordons(lab);
      const { url, workerUrl } = await lab.startLazaret({ api: { enabled: true } });
      const faulty = nodes.filter((_node, index) => index % OPEN_EVERY === 0);
      const faults = faulty.map((node) => gpuFault(node, { recommendedAction: 'NONE' }));
      await Promise.all([post(url, JSON.stringify(faults)), cordoned(faulty)]);
      const browser = await openBrowser();
      lab.atEnd(browser.close);
      const page = await browser.newPage();
      await untilQuiet();

      const timed = async (act: () => Promise<unknown>, shown: string) => {
        const start = performance.now();
        await act();
        await page.evaluate(`new Promise(function look(found) {
          document.querySelector('${shown}') ? setTimeout(found) : requestAnimationFrame(() => look(found));
        })`);
        return performance.now() - start;
      };
      const lastCell = `[data-node="${nodes.at(-1)}"]`;
      return {
        'from its address to the whole map, ms': await timed(() => page.goto(`${workerUrl}/ui/`), lastCell),
        'longest stall while it updates, ms': await page.evaluate<number>(LONGEST_STALL),
        'from a cell to its node, ms': await timed(
          () => page.evaluate(`document.querySelector('a.cell').click()`),
          '.fault',
        ),
      };
    }),
};
