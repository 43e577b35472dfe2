/**
 * The table of all that an operator can see and do. The API's routes, its OpenAPI document, the HTTP client and the
 * library's `operations` derive from it, and `../perform.ts` checks the role and the input, and keeps the audit.
 *
 * To add an operation:
 * 1. Define it with `operation({ ... })` in its area's file, as in `holds.ts`, and add a new area to the table below.
 *    All its checks go in its input schema (see `fields.ts`) or in `run`. Inputs and answers are plain JSON.
 *    To refuse, throw an `OperationError` with its code; a plain `Error` is a `conflict`.
 *    A long list answers in pages (`paging.ts`), and an order can have a preview (`preview.ts`).
 *    A command with `--server` loads this table too, so `run` takes servers from its context, or imports them as it runs.
 * 2. Give it a command, with `operatorCommand` or `orderCommand` and `withOperations`, which only parses and prints.
 * 3. Write down its role and a sample input in `test/support/api-rights.ts`, and list it in `docs/api.md`.
 */
import type { z } from 'zod';
import { breakerOperations } from './breaker.js';
import { holdOperations } from './holds.js';
import { identityOperations } from './identity.js';
import { incidentOperations } from './incidents.js';
import { maintenanceOperations } from './maintenances.js';
import { nodeOperations } from './nodes.js';
import type { Operation } from './operation.js';
import { overviewOperations } from './overview.js';
import { pauseOperations } from './pauses.js';
import { releaseOperations } from './release.js';
import { repairOperations } from './repair.js';
import { reportOperations } from './reports.js';
import { restoreOperations } from './restores.js';
import { silenceOperations } from './silences.js';

const table = {
  ...identityOperations,
  ...nodeOperations,
  ...releaseOperations,
  ...holdOperations,
  ...repairOperations,
  ...maintenanceOperations,
  ...incidentOperations,
  ...pauseOperations,
  ...silenceOperations,
  ...breakerOperations,
  ...restoreOperations,
  ...reportOperations,
  ...overviewOperations,
};

export const API_ROOT = '/api/v1';

export type OperationName = keyof typeof table;
export type InputOf<Name extends OperationName> = z.input<(typeof table)[Name]['input']>;
export type ResultOf<Name extends OperationName> = Awaited<ReturnType<(typeof table)[Name]['run']>>;

/** One method for each operation. */
export type Operations = {
  [Name in OperationName]: (
    ...input: Record<string, never> extends InputOf<Name> ? [InputOf<Name>?] : [InputOf<Name>]
  ) => Promise<ResultOf<Name>>;
};

export const OPERATIONS = Object.entries(table) as [OperationName, Operation][];

/** Makes the methods from one way to call an operation. */
export function operationsOver(
  call: (name: OperationName, operation: Operation, input: object) => Promise<unknown>,
): Operations {
  const methods = OPERATIONS.map(([name, operation]) => [name, (input = {}) => call(name, operation, input)]);
  return Object.fromEntries(methods) as Operations;
}
