import { mkdir, open, readFile, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EventInput } from '../client/send.js';
import { digest, messageOf } from '../core/text.js';
import type { Memory } from './memory.js';

/** One file, so that the place in the log never runs ahead of the events that came from there. */
export interface State {
  node: string;
  memory: Memory;
  spool: EventInput[];
}

const FORMAT = 1;
/** The pause after a write grows with its size, so that a full spool does not keep the disk busy. */
const BYTES_PER_MS = 5000;

/** A disk that fails or hangs is among the faults to report, so nothing that the agent finds waits for this. */
export class StateFile {
  private readonly path: string;
  private last: Promise<unknown> = Promise.resolve();
  private next?: Promise<boolean>;
  private written = '';
  private size = 0;

  constructor(
    folder: string,
    private readonly current: () => State,
    private readonly warn: (problem: string) => void,
  ) {
    this.path = join(folder, 'agent-state.json');
  }

  /** Undefined if there is none to trust. One that came with the machine's image is another node's. */
  async load(node: string): Promise<State | undefined> {
    try {
      const { format, checksum, state } = JSON.parse(await readFile(this.path, 'utf8')) as Record<string, unknown>;
      if (format !== FORMAT) throw new Error(`it is not of format ${FORMAT}`);
      if (checksum !== digest(JSON.stringify(state))) throw new Error('it is damaged');
      if ((state as State).node !== node) throw new Error(`it is that of ${(state as State).node}`);
      return state as State;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
        this.warn(`starting without ${this.path}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Resolves to whether all that has happened so far is on disk. Calls that come during a write share the next. */
  save(): Promise<boolean> {
    if (this.next) return this.next;
    const saved = this.last.then(() => {
      this.next = undefined;
      return this.write().then(
        () => true,
        (error: unknown) => {
          this.warn(`cannot write ${this.path} (--state-dir), so a restart will forget: ${messageOf(error)}`);
          return false;
        },
      );
    });
    this.last = saved.then(() => sleep(this.size / BYTES_PER_MS));
    return (this.next = saved);
  }

  private async write(): Promise<void> {
    const state = JSON.stringify(this.current());
    const checksum = digest(state);
    this.size = state.length;
    if (checksum === this.written) return;
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const draft = await open(`${this.path}.new`, 'w', 0o600);
    try {
      await draft.writeFile(`{"format":${FORMAT},"checksum":"${checksum}","state":${state}}\n`);
      await draft.sync();
    } finally {
      await draft.close();
    }
    await rename(`${this.path}.new`, this.path);
    const folder = await open(dirname(this.path));
    await folder.sync().finally(() => folder.close());
    this.written = checksum;
  }
}
