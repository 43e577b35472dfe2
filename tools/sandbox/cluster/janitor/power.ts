import { conditionOf, isReady, type Condition, type Node, type Resource } from '../../../../core/kubernetes.js';
import { pathOf } from '../../../../platform/kube/paths.js';
import { CloudError, type Cloud } from '../cloud.js';
import { KINDS, type Kind } from '../kinds.js';
import { milliseconds, nodeSetting } from '../knobs.js';
import { removeNode } from '../machine.js';
import { Reporter } from '../reporter.js';
import { condition, timestamp } from '../status.js';
import type { Task } from '../task.js';
import { takeLock } from './lock.js';
import { isAtWork, nodeOf, type LastSeen } from './requests.js';

const RETRY_MS = 250;

/** How RebootNode and TerminateNode differ. The texts are the real janitor's. */
export interface PowerAction {
  kind: Kind;
  action: 'reboot' | 'terminate';
  /** The condition that gives the result. */
  result: string;
  texts: { unsent: string; undetermined: string; succeeded: string; timedOut: string };
}

export const REBOOT: PowerAction = {
  kind: KINDS.RebootNode,
  action: 'reboot',
  result: 'NodeReady',
  texts: {
    unsent: 'Reboot signal not yet sent',
    undetermined: 'Node ready state not yet determined',
    succeeded: 'Node reached ready state post-reboot',
    timedOut: 'Node failed to return to ready state after timeout duration',
  },
};

export const TERMINATE: PowerAction = {
  kind: KINDS.TerminateNode,
  action: 'terminate',
  result: 'NodeTerminated',
  texts: {
    unsent: 'Terminate signal not yet sent',
    undetermined: 'Node terminated state not yet determined',
    succeeded: 'CSP instance deleted and Kubernetes node removed.',
    timedOut: 'Node failed to transition to not ready state after timeout duration',
  },
};

/** One RebootNode or TerminateNode. Neither looks at the cordon or the boot ID, and deleting one cancels nothing. */
export class PowerRequest {
  private readonly reporter: Reporter;
  private readonly startTime = timestamp();
  /** Unset if a person sent the signal. */
  private operation?: string;

  constructor(
    private readonly task: Task,
    private readonly cloud: Cloud,
    private readonly power: PowerAction,
    private readonly request: Resource,
    private readonly lastSeen: LastSeen,
  ) {
    const conditions = [
      condition('SignalSent', 'Unknown', 'Initializing', power.texts.unsent),
      condition(power.result, 'Unknown', 'Initializing', power.texts.undetermined),
    ];
    this.reporter = new Reporter(task, power.kind, { ...request, status: { conditions } });
  }

  async serve(): Promise<void> {
    const { task, power, request, reporter, startTime } = this;
    const holder = await takeLock(task, power.kind, request);
    if (holder) {
      const message = `${holder} is active for this node`;
      return reporter.finish({ startTime }, condition(power.result, false, 'NodeAlreadyUnderMaintenance', message));
    }
    const { node, sent } = await this.signal();
    if (sent.status === 'False') return reporter.finish({ startTime }, sent);
    await reporter.write({ startTime }, sent);
    await reporter.finish({}, await this.follow(node));
  }

  /** As in the real one, the signal goes out before the first status is written. */
  private async signal(): Promise<{ node: Node; sent: Condition }> {
    const { task, reporter, startTime } = this;
    for (let reported = false; ; reported = true) {
      const node = await task.awaitNode(nodeOf(this.request), (found) => found !== undefined && isAtWork(found));
      const manual = nodeSetting(node, 'janitor') === 'manual';
      const sent = node && (manual ? await this.signalOfPerson() : this.askCloud(node));
      if (sent) return { node, sent };
      const message = `Janitor is in manual mode, outside actor required to send ${this.power.action} signal`;
      const waiting = manual ? [condition('ManualMode', true, 'OutsideActorRequired', message)] : [];
      if (!reported) await reporter.write({ startTime }, ...waiting);
      await task.sleep(RETRY_MS);
    }
  }

  private async signalOfPerson(): Promise<Condition | undefined> {
    const path = pathOf(this.power.kind, this.request.metadata.name);
    const sent = conditionOf(await this.task.call((kube) => kube.get<Resource>(path)), 'SignalSent');
    return sent?.status === 'True' ? sent : undefined;
  }

  /** Undefined if it will try again, which it does only for a reboot, and with no word of the cause. */
  private askCloud(node: Node): Condition | undefined {
    const { action } = this.power;
    try {
      this.operation = this.cloud.signal(action, node);
      const message = action === 'reboot' ? this.operation : 'Terminate signal sent to CSP';
      return condition('SignalSent', true, 'Succeeded', message);
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      if (action === 'reboot' && error.code === 'Unavailable') return undefined;
      return condition('SignalSent', false, 'Failed', rpcError(error));
    }
  }

  private async follow(signalled: Node): Promise<Condition> {
    const { task } = this;
    const { action, result, texts } = this.power;
    const { name } = signalled.metadata;
    const start = Date.now();
    for (;;) {
      const watched = task.simulation.nodes.objects.get(name);
      const node = watched?.metadata.uid === signalled.metadata.uid ? task.latest(signalled) : watched;
      if (action === 'terminate' && isAtWork(node ?? this.lastSeen(name)) && !(node && isReady(node))) {
        if (node) await removeNode(task, node);
        return condition(result, true, 'Succeeded', texts.succeeded);
      }
      // The status of a reboot freezes when its Node goes.
      if (!node || !isAtWork(node)) {
        await task.nodeChange(name);
        continue;
      }
      const rebooted = action === 'reboot' ? this.pollReboot(node) : undefined;
      if (rebooted) return rebooted;
      const left = start + milliseconds(nodeSetting(node, 'janitor-timeout-ms')) - Date.now();
      if (left <= 0) return condition(result, false, 'Timeout', texts.timedOut);
      await task.nodeChange(name, left);
    }
  }

  private pollReboot(node: Node): Condition | undefined {
    const { result, texts } = this.power;
    try {
      const over = this.operation === undefined || this.cloud.isReady(this.operation, node);
      return over && isReady(node) ? condition(result, true, 'Succeeded', texts.succeeded) : undefined;
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      if (error.code === 'Unavailable') return undefined;
      return condition(result, false, 'Failed', `Node status could not be checked from CSP: ${rpcError(error)}`);
    }
  }
}

function rpcError({ code, message }: CloudError): string {
  return `rpc error: code = ${code} desc = ${message}`;
}
