/** The differences of one machine. One that lasts through many events is noted once. */
import { explanation, type Finding } from './causes.js';
import type { Decision, Difference } from './difference.js';
import { subjectOf, type Report } from './report.js';

/** A difference, before it is given its node and time. */
export interface Mismatch {
  decision: Decision;
  nvsentinel: string;
  lazaret: string;
  about: Report | undefined;
  findings: Finding[];
  pods?: string[];
}

type Holder = 'nvsentinel' | 'lazaret';

/** A time in which only one of the two holds the node. */
interface Parting {
  holder: Holder;
  difference: Difference;
  findings: Set<Finding>;
}

export class Notes {
  private readonly noted = new Set<Difference>();
  private readonly said = new Set<string>();
  private parting?: Parting;
  private bothHeld = false;

  constructor(
    private readonly node: string,
    private readonly since: number,
  ) {}

  list(): Difference[] {
    return [...this.noted];
  }

  add(at: number, mismatch: Mismatch | undefined): void {
    if (mismatch && at >= this.since) this.noted.add(this.describe(at, mismatch));
  }

  /** At most one of its kind for each of their quarantines. */
  once(at: number, mismatch: Mismatch | undefined): void {
    if (!mismatch) return;
    const kind = JSON.stringify([
      mismatch.nvsentinel,
      explanation(mismatch.findings),
      (mismatch.about?.at ?? at) >= this.since,
    ]);
    if (!this.said.has(kind)) this.add(at, mismatch);
    this.said.add(kind);
  }

  startAfresh(): void {
    this.said.clear();
  }

  standing(mismatch: Mismatch | undefined): void {
    if (mismatch) this.noted.add({ ...this.describe(mismatch.about?.at ?? this.since, mismatch), stands: true });
  }

  /** One that began before the period is noted only if an event of the period bears on it. */
  part(at: number, holder: Holder, about: Report | undefined, findings: Finding[], event?: Report): void {
    const isNew = this.parting?.holder !== holder;
    if (!this.parting || isNew) {
      const [holds, letsGo] = this.bothHeld ? ['keep', 'release'] : ['quarantine', 'no quarantine'];
      const [nvsentinel, lazaret] = holder === 'nvsentinel' ? [holds, letsGo] : [letsGo, holds];
      const decision = this.bothHeld ? 'release' : 'quarantine';
      this.agree();
      const difference = { ...this.describe(at, { decision, nvsentinel, lazaret, about, findings }), stands: true };
      this.parting = { holder, difference, findings: new Set() };
    }
    const { difference, findings: all } = this.parting;
    for (const finding of findings.length > 0 ? findings : [undefined]) all.add(finding);
    difference.causes = explanation([...all]);
    if (at >= this.since && (isNew || event)) this.noted.add(difference);
  }

  /** For when it turns out that they may have let go of the node at that time. */
  retractKeeping(after: number): void {
    for (const difference of this.noted) {
      if (difference.nvsentinel === 'keep' && difference.at > after) this.noted.delete(difference);
    }
  }

  agree(bothHold = false): void {
    if (this.parting) this.parting.difference.stands = false;
    this.parting = undefined;
    this.bothHeld = bothHold;
  }

  private describe(at: number, { about, findings, ...mismatch }: Mismatch): Difference {
    return { node: this.node, at, ...mismatch, ...subjectOf(about), stands: false, causes: explanation(findings) };
  }
}
