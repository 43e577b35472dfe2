import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

/** JSON lines on standard error. Commands and the library log only trouble; `serve` takes its level from the config. */
export const log: Logger = pino(
  {
    level: 'warn',
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  },
  destination({ fd: 2, sync: true }),
);
