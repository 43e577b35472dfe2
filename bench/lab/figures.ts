export type Figures = Record<string, number>;

export interface Workload {
  title: string;
  /** One run, baselines included. `scale` shrinks the sizes for a quick look. */
  run(scale: number): Promise<Figures>;
  /** Each is met if the median of the figure with that name is within it. */
  targets: Record<string, { atMost: number } | { atLeast: number }>;
}

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}

export function median(values: number[]) {
  return percentile(values, 0.5);
}

export function report({ title, targets }: Workload, runs: Figures[]) {
  const show = (value: number) => Number(value.toPrecision(3)).toLocaleString('en');
  const lines = Object.keys(runs[0] ?? {}).map((name) => {
    const values = runs.map((run) => run[name]!);
    const range = `(${show(Math.min(...values))} to ${show(Math.max(...values))})`;
    const verdict = targets[name] ? judge(median(values), targets[name]) : '';
    return `  ${name.padEnd(52)}${show(median(values)).padStart(9)}  ${range.padEnd(22)}${verdict}`.trimEnd();
  });
  return [title, ...lines, ''].join('\n');
}

function judge(value: number, target: Workload['targets'][string]) {
  if ('atMost' in target) return `${value <= target.atMost ? 'meets' : 'MISSES'} at most ${target.atMost}`;
  return `${value >= target.atLeast ? 'meets' : 'MISSES'} at least ${target.atLeast}`;
}
