import { messageOf } from '../../core/text.js';
import { checkFolder } from '../../test/peers/folder.js';
import type { TheirConfig } from '../../test/peers/nvsentinel/config.js';
import { installNvsentinel, PROGRAMS } from '../../test/peers/nvsentinel/index.js';
import type { SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { reportBy } from '../lab/senders.js';
import type { Contender } from './contender.js';

/** The least work with which a fatal event leads to a cordon, evictions and a RebootNode. */
const CONFIG: TheirConfig = {
  quarantine: {
    circuitBreaker: { percentage: 100 },
    'rule-sets': [
      {
        name: 'fatal',
        version: '1',
        enabled: true,
        match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] },
        cordon: { shouldCordon: true },
      },
    ],
  },
  drainer: { userNamespaces: [{ name: '*', mode: 'Immediate' }] },
};

/** The real programs, from the event to the repair request. No janitor runs, so nothing acts on a request. */
export const nvsentinel: Contender = {
  name: 'NVSentinel',
  repairs: true,
  slow: true,
  async start(lab) {
    const theirs = await installNvsentinel(lab, CONFIG);
    await lab.servers.kill('temporal');
    await theirs.start();
    const send = (events: SandboxEvent[]) => theirs.send(...events);
    return { send, report: reportBy(send) };
  },
};

export function whyNotAtHand() {
  try {
    checkFolder(PROGRAMS);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
