interface Timer {
  at: number;
  run?: () => void;
}

/** What falls due between a node's events. Setting a name again replaces its timer, so that repeats do not pile up. */
export class Timers {
  private readonly timers = new Map<string, Timer>();

  set(name: string, at: number, run?: () => void): void {
    this.timers.set(name, { at, run });
  }

  drop(name: string): void {
    this.timers.delete(name);
  }

  /** Removes and returns the earliest, if it is due by then. */
  takeDue(by: number): Timer | undefined {
    const [due] = [...this.timers].filter(([, { at }]) => at <= by).sort(([, a], [, b]) => a.at - b.at);
    if (due) this.timers.delete(due[0]);
    return due?.[1];
  }
}
