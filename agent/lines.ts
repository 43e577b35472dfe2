/** The kernel's longest record, with every byte escaped, is shorter. */
const MAX_LINE = 16_384;

/** Cuts text that comes in pieces into lines. A line that is too long comes in parts, so that memory stays bounded. */
export class Lines {
  private rest = '';

  add(piece: string): string[] {
    // A carriage return at the end may be half of a line break.
    const lines = (this.rest + piece).split(/\r?\n|\r(?!$)/);
    const parts = lines.some((line) => line.length > MAX_LINE) ? lines.flatMap(inParts) : lines;
    this.rest = parts.pop() ?? '';
    return parts;
  }

  /** The last line, if nothing has ended it. */
  end(): string[] {
    return this.rest ? this.add('\n') : [];
  }
}

function inParts(line: string): string[] {
  const count = Math.max(1, Math.ceil(line.length / MAX_LINE));
  return Array.from({ length: count }, (_, index) => line.slice(index * MAX_LINE, (index + 1) * MAX_LINE));
}
