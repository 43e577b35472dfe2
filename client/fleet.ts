import { randomBytes } from 'node:crypto';
import { activeSilences, describeSilence, type Controls, type Pause, type Silence } from '../core/controls.js';
import { timeText } from '../core/duration.js';
import { checkSelector } from '../core/selector.js';
import { listSome } from '../core/text.js';
import type { Store } from '../platform/store/store.js';
import { expiryOf } from './expiry.js';

export interface SilenceTerms {
  agent?: string;
  check?: string;
  selector?: string;
  /** Milliseconds. */
  duration: number;
  reason?: string;
}

/** They share one document, which every decision reads. */
const MAX_OF_EACH = 500;

/** Pauses and silences. */
export class Fleet {
  constructor(
    private readonly store: Store,
    private readonly by: string,
  ) {}

  /** Stops evictions, deletions and repair requests. Pausing under a name that is in use replaces that pause. */
  async pause(name: string, reason: string, selector = ''): Promise<Pause> {
    checkSelector(selector);
    const pause = { name, selector, reason, by: this.by, at: Date.now() };
    await this.change(`pause ${name}${selector && ` for ${selector}`}`, reason, ({ pauses }) => ({
      pauses: [...pauses.filter((other) => other.name !== name), pause],
    }));
    return pause;
  }

  resume(name: string, reason = ''): Promise<void> {
    return this.change(`resume ${name}`, reason, ({ pauses }) => ({
      pauses: without(pauses, 'pause', name, (pause) => pause.name),
    }));
  }

  async silences(): Promise<Silence[]> {
    return activeSilences(await this.store.fleet.controls(), Date.now());
  }

  /** Stops the matching faults from counting. */
  async silence({ agent, check, selector = '', duration, reason = '' }: SilenceTerms): Promise<Silence> {
    checkSelector(selector);
    if (!agent && !check && !selector) throw new Error('a silence needs an agent, a check or a selector');
    const at = Date.now();
    const id = randomBytes(4).toString('hex');
    const silence = {
      id,
      agent: agent || undefined,
      check: check || undefined,
      selector,
      until: expiryOf('silence', at, duration),
      reason,
      by: this.by,
      at,
    };
    const text = `silence ${id} of ${describeSilence(silence)} until ${timeText(silence.until)}`;
    await this.change(text, reason, (controls) => ({
      silences: [...activeSilences(controls, at), silence],
    }));
    return silence;
  }

  unsilence(id: string, reason = ''): Promise<void> {
    return this.change(`silence ${id} removed`, reason, (controls) => ({
      silences: without(activeSilences(controls, Date.now()), 'silence', id, (silence) => silence.id),
    }));
  }

  private async change(what: string, reason: string, edit: (controls: Controls) => Partial<Controls>): Promise<void> {
    const at = Date.now();
    await this.store.fleet.updateControls((before) => {
      const after = { ...before, ...edit(before) };
      if (Math.max(after.pauses.length, after.silences.length) <= MAX_OF_EACH) return after;
      throw new Error(`there can be at most ${MAX_OF_EACH} pauses and ${MAX_OF_EACH} silences; remove some`);
    });
    const text = reason ? `${what}: ${reason}` : what;
    await this.store.history.add({ node: '', at, kind: 'operator', by: this.by, text });
  }
}

function without<T>(items: T[], noun: string, name: string, nameOf: (item: T) => string): T[] {
  const names = items.map(nameOf);
  if (names.includes(name)) return items.filter((item) => nameOf(item) !== name);
  throw new Error(
    `there is no ${noun} ${name}; ${names.length > 0 ? `there is ${listSome(names, 10)}` : 'none is on'}`,
  );
}
