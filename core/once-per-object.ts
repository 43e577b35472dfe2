/** Remembers the result for as long as the object lives. The object must not change. */
export function oncePerObject<Subject extends object, Result>(
  compute: (subject: Subject) => Result,
): (subject: Subject) => Result {
  const results = new WeakMap<Subject, Result>();
  return (subject) => {
    const result = results.get(subject) ?? compute(subject);
    results.set(subject, result);
    return result;
  };
}
