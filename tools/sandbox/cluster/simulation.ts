import { EventEmitter } from 'node:events';
import PQueue from 'p-queue';
import { bootIdOf, type KubeObject, type Node } from '../../../core/kubernetes.js';
import { messageOf } from '../../../core/text.js';
import type { Kube } from '../../../platform/kube/api.js';
import { nodePath, pathOf, type Collection } from '../../../platform/kube/paths.js';
import { Watch } from '../../../platform/kube/watch.js';
import { isGone, Task } from './task.js';

type Listener<T> = (before: T | undefined, after: T | undefined) => void;

export interface Controller<T> {
  kind: Collection;
  /** Falsy when the object needs no work. Whenever the answer changes, the running task stops and a new one starts. */
  wants: (object: T) => string | boolean;
  run: (task: Task, object: T) => Promise<void>;
  onChange?: Listener<T>;
}

/** Leaves the API server room for the product when a thousand nodes change at once. */
const CONCURRENT_CALLS = 16;

/** What the simulated controllers share: the node watch, and the running of tasks. */
export class Simulation {
  readonly calls = new PQueue({ concurrency: CONCURRENT_CALLS });
  /** Emits `change` with the node before and after, and `node/<name>`. */
  readonly nodeChanges = new EventEmitter().setMaxListeners(0);
  readonly nodes: Watch<Node>;
  private readonly watches: { stop(): void }[] = [];
  private readonly firstLists: Promise<void>[] = [];
  private readonly tasks = new Set<Task>();
  private stopped = false;

  constructor(
    readonly kube: Kube,
    private readonly log?: (line: string) => void,
  ) {
    this.nodes = this.watch<Node>(nodePath(), (before, after) => {
      this.nodeChanges.emit('change', before, after);
      this.wake((after ?? before)?.metadata.name ?? '');
    });
  }

  /** Keeps one task running for each object that wants one. Deleting the object stops its task. */
  control<T extends KubeObject>(controller: Controller<T>): Watch<T> {
    return this.watch<T>(pathOf(controller.kind), this.dispatcher(controller));
  }

  /** The same for Nodes, on the watch that all share. */
  controlNodes(controller: Omit<Controller<Node>, 'kind'>): void {
    this.nodeChanges.on('change', this.dispatcher(controller));
  }

  /** Starts a task whenever a machine shows a new boot ID. */
  afterBoot(work: (task: Task, node: Node) => Promise<void>): void {
    this.nodeChanges.on('change', (before?: Node, after?: Node) => {
      const sameMachine = before && after && before.metadata.uid === after.metadata.uid;
      if (sameMachine && bootIdOf(before) !== bootIdOf(after)) this.start((task) => work(task, after));
    });
  }

  /** Has the tasks that wait on this node look again. */
  wake(nodeName: string): void {
    this.nodeChanges.emit(`node/${nodeName}`);
  }

  start(work: (task: Task) => Promise<void>): Task {
    const task = new Task(this);
    this.run(work, task).catch((error: unknown) => {
      if (!task.stopped && !isGone(error)) this.report(error);
    });
    return task;
  }

  /** Runs work in a task of its own, which goes on if the caller's task is stopped. */
  async run<T>(work: (task: Task) => Promise<T>, task: Task = new Task(this)): Promise<T> {
    if (this.stopped) task.stop();
    this.tasks.add(task);
    try {
      return await work(task);
    } finally {
      this.tasks.delete(task);
    }
  }

  async synced(): Promise<void> {
    await Promise.all(this.firstLists);
  }

  report(error: unknown): void {
    this.log?.(`simulated cluster: ${messageOf(error)}`);
  }

  stop(): void {
    this.stopped = true;
    for (const running of [...this.watches, ...this.tasks]) running.stop();
  }

  private dispatcher<T extends KubeObject>({ wants, run, onChange }: Omit<Controller<T>, 'kind'>): Listener<T> {
    const tasks = new Map<string, Task>();
    return (before, after) => {
      onChange?.(before, after);
      if (before && after && before.metadata.uid === after.metadata.uid && wants(before) === wants(after)) return;
      if (before) {
        tasks.get(before.metadata.uid)?.stop();
        tasks.delete(before.metadata.uid);
      }
      if (after && wants(after)) {
        const task = this.start((started) => run(started, after));
        tasks.set(after.metadata.uid, task);
      }
    };
  }

  private watch<T extends KubeObject>(path: string, onChange: Listener<T>): Watch<T> {
    let onSync!: () => void;
    this.firstLists.push(new Promise((resolve) => (onSync = resolve)));
    const watch = new Watch<T>(this.kube, { path, slim, onChange, onSync, onError: (error) => this.report(error) });
    this.watches.push(watch);
    return watch;
  }
}

function slim<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
