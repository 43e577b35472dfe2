export type Holder = 'viewer' | 'operator' | 'admin';

const reason = 'a test';

/**
 * Each route with the least role that it should need, and a valid input. It is written apart from the product's table,
 * so that a wrong role there fails a test. `{node}` and other names in a path are filled in with one that does not exist.
 */
export const RIGHTS: [route: string, least: Holder, input?: object][] = [
  ['GET /whoami', 'viewer'],
  ['GET /audit', 'viewer'],
  ['GET /overview', 'viewer'],
  ['GET /overview/nodes', 'viewer'],
  ['GET /overview/map', 'viewer'],
  ['GET /report', 'viewer'],
  ['GET /nodes/{node}/evidence', 'viewer'],

  ['GET /nodes', 'viewer'],
  ['GET /nodes/{node}', 'viewer'],
  ['GET /nodes/{node}/history', 'viewer'],
  ['POST /nodes/{node}/retry', 'operator'],
  ['POST /nodes/{node}/retry', 'admin', { resetAttempts: true }],
  ['POST /nodes/{node}/retry/preview', 'viewer', { resetAttempts: true }],
  ['POST /nodes/{node}/force-drain', 'admin', { reason }],
  ['POST /nodes/{node}/abandon', 'admin', { reason }],
  ['POST /nodes/{node}/repair', 'admin', { action: 'reboot', reason }],
  ['POST /nodes/{node}/cancel-repair', 'operator'],

  ['POST /nodes/{node}/release', 'operator', { reason }],
  ['POST /nodes/{node}/release/preview', 'viewer'],
  ['POST /release', 'operator', { selector: 'rack=none', reason }],
  ['POST /release/preview', 'viewer', { selector: 'rack=none' }],

  ['POST /nodes/{node}/hold', 'operator', { ticket: 'T-1' }],
  ['POST /nodes/{node}/hold/preview', 'viewer', { ticket: 'T-1' }],
  ['POST /nodes/{node}/hold', 'admin', { ticket: 'T-1', drain: true }],
  ['POST /hold', 'operator', { selector: 'rack=none', ticket: 'T-1' }],
  ['POST /hold', 'admin', { selector: 'rack=none', ticket: 'T-1', drain: true }],
  ['POST /hold/preview', 'viewer', { selector: 'rack=none', ticket: 'T-1' }],
  ['POST /nodes/{node}/unhold', 'operator'],
  ['POST /unhold', 'operator', { ticket: 'T-1' }],

  ['GET /maintenances', 'viewer'],
  ['GET /maintenances/{name}', 'viewer'],
  ['POST /maintenances', 'admin', { name: 'm', selector: 'rack=none', action: 'reboot', reason }],
  ['POST /maintenances/preview', 'viewer', { name: 'm', selector: 'rack=none', action: 'reboot' }],
  ['POST /maintenances/{name}/pause', 'operator'],
  ['POST /maintenances/{name}/resume', 'admin'],
  ['POST /maintenances/{name}/cancel', 'operator'],

  ['GET /incidents', 'viewer'],
  ['GET /incidents/{name}', 'viewer'],
  ['POST /incidents/{name}/release', 'operator', { reason }],
  ['POST /incidents/{name}/release/preview', 'viewer'],
  ['POST /incidents/{name}/retry', 'admin', { reason }],
  ['POST /incidents/{name}/retry/preview', 'viewer'],

  ['POST /pause', 'operator', { name: 'mine', selector: 'rack=none', reason }],
  ['POST /pause', 'admin', { name: 'theirs', selector: 'rack=none', reason }],
  ['POST /pause/preview', 'viewer', { name: 'theirs' }],
  ['POST /resume', 'operator', { name: 'absent' }],
  ['POST /resume', 'admin', { name: 'theirs' }],

  ['GET /silences', 'viewer'],
  ['POST /silences', 'operator', { check: 'Absent', duration: '1h' }],
  ['POST /silences/preview', 'viewer', { check: 'Absent', duration: '1h' }],
  ['POST /silences/{id}/remove', 'operator'],

  ['GET /restore', 'viewer'],
  ['POST /restore/reconcile', 'admin', { reason }],

  ['GET /breaker', 'viewer'],
  ['POST /breaker/trip', 'operator', { reason }],
  ['POST /breaker/reset', 'admin', { reason }],
  ['POST /breaker/reset/preview', 'viewer'],
];
