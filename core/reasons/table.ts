/** A table has one function for each code. It takes that code's parameters, and is the only place that words them. */
type Table = Record<string, (parameters: never, ...rest: never[]) => unknown>;

export type ReasonOf<Wording extends Table> = {
  [Code in keyof Wording]: { code: Code } & (Parameters<Wording[Code]> extends [infer Given, ...unknown[]]
    ? Given
    : unknown);
}[keyof Wording];

export function word<Wording extends Table>(
  wording: Wording,
  reason: ReasonOf<Wording>,
  ...rest: unknown[]
): ReturnType<Wording[keyof Wording]> {
  const entry = wording[reason.code] as (...parameters: unknown[]) => ReturnType<Wording[keyof Wording]>;
  return entry(reason, ...rest);
}
