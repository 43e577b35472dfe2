export type Figures = Record<string, number>;

export interface Workload {
  title: string;
  /** One run, baselines included. `scale` shrinks the sizes for a quick look. */
  run(scale: number): Promise<Figures>;
  /** Each is met if the median of the figure with that name is within it. */
  targets: Record<string, Target>;
}

export type Target = { atMost: number } | { atLeast: number };

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}

export function median(values: number[]) {
  return percentile(values, 0.5);
}

export function report({ title, targets }: Pick<Workload, 'title' | 'targets'>, runs: Figures[]) {
  const lines = Object.keys(runs[0] ?? {}).map((name) =>
    line(
      name,
      [],
      runs.map((run) => run[name]!),
      targets[name],
    ),
  );
  return [title, ...lines, ''].join('\n');
}

/** The name, any figures that lead up to the result, and then the median of `values` with its range and verdict. */
export function line(name: string, leading: number[], values: number[], target?: Target) {
  const range = `(${show(Math.min(...values))} to ${show(Math.max(...values))})`;
  const verdict = target ? judge(median(values), target) : '';
  return `${columns(`  ${name}`, [...leading, median(values)].map(show))}  ${range.padEnd(22)} ${verdict}`.trimEnd();
}

export function columns(name: string, cells: string[]) {
  return name.padEnd(58) + cells.map((cell) => cell.padStart(9)).join('');
}

function show(value: number) {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

function judge(value: number, target: Target) {
  if ('atMost' in target) return `${value <= target.atMost ? 'meets' : 'MISSES'} at most ${target.atMost}`;
  return `${value >= target.atLeast ? 'meets' : 'MISSES'} at least ${target.atLeast}`;
}
