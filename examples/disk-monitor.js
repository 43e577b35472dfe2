// A whole monitor: it takes its node out of service while a disk is nearly full.
//
//   NODE_NAME=gpu-2 EVENTS_URL=http://127.0.0.1:8080 node examples/disk-monitor.js /var/lib/kubelet
//
// In a pod, set NODE_NAME from spec.nodeName, and TOKEN_FILE to a projected token with the audience `lazaret`.
import { readFile, statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendEvents } from 'lazaret';

const { NODE_NAME, EVENTS_URL, TOKEN_FILE, MIN_FREE_PERCENT = '5' } = process.env;
const [path] = process.argv.slice(2);
const minFree = Number(MIN_FREE_PERCENT);
if (!NODE_NAME || !EVENTS_URL || !path || Number.isNaN(minFree)) {
  console.error('usage: NODE_NAME=NAME EVENTS_URL=URL [MIN_FREE_PERCENT=5] node disk-monitor.js PATH');
  process.exit(2);
}

/** @returns {Promise<import('lazaret').EventInput>} */
async function look() {
  const { bavail, blocks } = await statfs(path);
  const free = (100 * bavail) / blocks;
  const isHealthy = free >= minFree;
  return {
    // A healthy event clears the fault that has the same five fields.
    nodeName: NODE_NAME,
    agent: 'disk-monitor',
    componentClass: 'Disk',
    checkName: 'DiskSpace',
    entitiesImpacted: [{ entityType: 'Mount', entityValue: path }],
    isHealthy,
    isFatal: !isHealthy,
    message: `${free.toFixed(1)}% is free`,
    recommendedAction: isHealthy ? 'NONE' : 'CONTACT_SUPPORT',
    // With a stamp, an event that is repeated or late does no harm.
    generatedTimestamp: new Date().toISOString(),
  };
}

// The first result is always sent, since this process cannot know what the one before it reported.
let reported;
for (;;) {
  try {
    const event = await look();
    if (event.isHealthy !== reported) {
      // Kubernetes renews the token, so it is read each time.
      const token = TOKEN_FILE && (await readFile(TOKEN_FILE, 'utf8')).trim();
      await sendEvents(EVENTS_URL, [event], { token });
      reported = event.isHealthy;
    }
  } catch (error) {
    console.error(error.message);
  }
  await sleep(30_000);
}
