/** The activities that workflows call. Their names are in recorded histories, and their payloads only gain fields. */
import type { Decision } from '../core/decision.js';
import type { PermitRequest } from '../core/limits/breaker-state.js';
import type { Gate } from '../core/limits/gates.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';
import type { StepKind } from '../core/steps/step.js';
import type { Answer, PassResult } from './breaker.js';
import type { MaintenanceNews, MaintenanceWatch } from './maintenance.js';
import type { NodeInput } from './node.js';

export interface DecideInput extends NodeInput {
  /** The step that has just succeeded. */
  completed?: StepKind;
}

export interface StepResult {
  /** For people who read the history. */
  did?: string;
  /** A local activity decides what follows it, which spares the workflow one call. */
  next?: Decision;
}

export interface StepInput extends NodeInput {
  /** Only for `askPermit`. */
  gate?: Gate;
}

export type StepActivity = (input: StepInput) => Promise<StepResult>;

export interface NodeActivities {
  decide: (input: DecideInput) => Promise<Decision>;
  askPermit: StepActivity;
  givePermitsBack: StepActivity;
  quarantine: StepActivity;
  startDrain: StepActivity;
  drain: StepActivity;
  placeOrder: StepActivity;
  followOrder: StepActivity;
  withdrawOrder: StepActivity;
  release: StepActivity;
  close: StepActivity;
}

export type NodeActivity = keyof NodeActivities;
export type InputOf<Name extends NodeActivity> = Parameters<NodeActivities[Name]>[0];
export type ResultOf<Name extends NodeActivity> = Awaited<ReturnType<NodeActivities[Name]>>;

export interface TurnInput {
  requests?: PermitRequest[];
  command?: BreakerCommand;
  /** Nodes that may have given permits back. */
  returners?: string[];
  /** A look on the timer, which makes up for lost messages: it checks every permit, and calls again. */
  routine?: boolean;
}

/** What the breaker's workflow needs to know of its state. */
export interface Outlook {
  /** Whether time alone may free room that a node waits for. */
  anyWaiting: boolean;
  details: string;
}

export interface TurnResult extends Outlook {
  answers: Answer[];
  /** Whether the command changed anything. */
  obeyed: boolean;
}

export interface FleetActivities {
  /** One turn of the breaker. */
  keepBooks: (input: TurnInput) => Promise<TurnResult>;
  /** The pass. It has an outlook if it has asked for permits. */
  protect: () => Promise<PassResult & Partial<Outlook>>;
  advanceMaintenance: (watch: MaintenanceWatch) => Promise<MaintenanceNews>;
  sweep: () => Promise<string>;
}
