import PQueue from 'p-queue';

/** Work per key, first come first served. Asking again while a key waits changes only its value. */
export class KeyedQueue<Value> {
  private readonly queue: PQueue;
  private readonly waiting = new Map<string, Value>();
  private readonly active = new Set<string>();

  constructor(
    concurrency: number,
    private readonly work: (key: string, value: Value) => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {
    this.queue = new PQueue({ concurrency });
  }

  get size(): number {
    return this.active.size;
  }

  add(key: string, value: Value): void {
    this.waiting.set(key, value);
    if (!this.active.has(key)) this.enqueue(key);
  }

  /** Lets what runs finish, and returns what still waits. */
  async close(): Promise<Value[]> {
    this.queue.pause();
    await this.queue.onPendingZero();
    return [...this.waiting.values()];
  }

  private enqueue(key: string): void {
    this.active.add(key);
    void this.queue.add(async () => {
      const value = this.waiting.get(key) as Value;
      this.waiting.delete(key);
      await this.work(key, value).catch(this.onError);
      if (this.waiting.has(key)) this.enqueue(key);
      else this.active.delete(key);
    });
  }
}
