import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

const PROGRAMS = ['platform-connectors', 'fault-quarantine', 'node-drainer', 'fault-remediation'] as const;
export type Program = (typeof PROGRAMS)[number];

/** In the folder of `npm run test:peers`. */
export const pathOfProgram = (program: Program) => resolve(process.env.PEERS_DIR ?? '', 'bin', program);

export function whyNotAtHand() {
  if (!process.env.PEERS_DIR) return 'PEERS_DIR does not name the folder of its programs';
  const absent = PROGRAMS.map(pathOfProgram).filter((path) => !existsSync(path));
  return absent.length > 0 ? `there is no ${absent.join(', ')}` : undefined;
}
