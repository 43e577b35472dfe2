/**
 * Aborts with `signal`, or after so many milliseconds. A process that was frozen runs other work before its timers, so
 * `aborted` and `throwIfAborted` look at the clock.
 */
export function withDeadline(signal: AbortSignal, milliseconds: number): AbortSignal {
  const endsAt = Date.now() + milliseconds;
  const deadline = new AbortController();
  const expire = (): void => deadline.abort(new DOMException(`no answer in ${milliseconds} ms`, 'TimeoutError'));
  // In Node 20 an `AbortSignal.timeout` that only `AbortSignal.any` refers to is garbage-collected, and never fires.
  setTimeout(expire, milliseconds).unref();
  const either = AbortSignal.any([signal, deadline.signal]);

  function isOver(): boolean {
    // Asking `signal` makes it look at the clock too, if it is a deadline.
    if (!signal.aborted && !deadline.signal.aborted && Date.now() >= endsAt) expire();
    return Reflect.get(AbortSignal.prototype, 'aborted', either);
  }
  function throwIfAborted(): void {
    if (isOver()) throw either.reason;
  }
  return Object.defineProperties(either, { aborted: { get: isOver }, throwIfAborted: { value: throwIfAborted } });
}
