import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

/** JSON lines on standard error, which leaves standard output to the commands. */
export const log: Logger = pino(
  { base: undefined, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
  destination({ fd: 2, sync: true }),
);
