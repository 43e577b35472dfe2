/** When something that starts `at` and lasts `duration` milliseconds ends. */
export function expiryOf(what: string, at: number, duration: number): number {
  if (duration > 0 && !Number.isNaN(new Date(at + duration).getTime())) return at + duration;
  throw new Error(`a ${what} needs a duration in milliseconds, finite and above zero, not ${duration}`);
}
