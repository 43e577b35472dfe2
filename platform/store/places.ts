import type { Ledger } from '../../core/ledger.js';
import { EMPTY_STATE } from '../../core/limits/breaker-state.js';
import { placesIn } from '../../core/limits/queue.js';
import type { FleetState } from './fleet-state.js';

export async function readPlaces(fleet: FleetState): Promise<Map<string, number>> {
  return placesIn((await fleet.breaker()).state ?? EMPTY_STATE);
}

/** The ledgers with their present places in line, to be shown. Those are read only if a node has one. */
export async function withPlaces(
  ledgers: Ledger[],
  read: () => Promise<Map<string, number> | undefined>,
): Promise<Ledger[]> {
  if (ledgers.every(({ status }) => status?.place === undefined)) return ledgers;
  const places = await read();
  return ledgers.map((ledger) =>
    ledger.status?.place === undefined
      ? ledger
      : { ...ledger, status: { ...ledger.status, place: places?.get(ledger.node) } },
  );
}
