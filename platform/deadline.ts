/**
 * Aborts with `signal`, or after so many milliseconds. In Node 20 an `AbortSignal.timeout` that only `AbortSignal.any`
 * refers to is garbage-collected, and then never fires.
 */
export function withDeadline(signal: AbortSignal, milliseconds: number): AbortSignal {
  const deadline = new AbortController();
  setTimeout(
    () => deadline.abort(new DOMException(`no answer in ${milliseconds} ms`, 'TimeoutError')),
    milliseconds,
  ).unref();
  return AbortSignal.any([signal, deadline.signal]);
}
