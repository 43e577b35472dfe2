/** Any provider needs time to take a request up. To record that would only cost each repair a turn of its workflow. */
import { sameValue } from '../equality.js';
import type { Ledger } from '../ledger.js';
import { isRequest } from '../maintenance/planned-work.js';
import type { ProviderRequest } from './request.js';

const TAKE_UP_MS = 2000;
/** In a burst, a request can wait this long in its controller's queue. */
const SILENT_TAKE_UP_MS = 120_000;

/** From when what a look has found is worth recording: at once, later, or never because nothing has changed. */
export function worthRecordingAt(request: ProviderRequest, found: ProviderRequest, ledger: Ledger): number {
  if (sameValue(found, request)) return Infinity;
  const { stall } = found;
  const awaitsTakeUp = request.state === 'running' && stall?.state === 'not-begun' && !stall.lasting;
  if (!awaitsTakeUp || stall.outlastedBoot || (request.purpose === 'repair' && !wantsRepair(ledger))) return 0;
  return request.createdAt + Math.min(stall.silent ? SILENT_TAKE_UP_MS : TAKE_UP_MS, request.task.timeout / 2);
}

/** Once it does not, a request that has not begun is to be withdrawn. */
export function wantsRepair({ faulty, faults, hold, episode }: Ledger): boolean {
  return (faulty || faults.some(isRequest)) && !hold && !episode?.stoodAside;
}
