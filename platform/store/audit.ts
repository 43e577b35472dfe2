import { randomBytes } from 'node:crypto';
import type { Collection, Db } from 'mongodb';
import { batched } from '../batched.js';
import { DURABLE, FORMAT } from './documents.js';

/** Who asked for what. */
export interface Order {
  by: string;
  verified: boolean;
  via: 'api' | 'direct';
  address?: string;
  action: string;
  nodes: string[];
  reason: string;
  /** Its other inputs. */
  terms: Record<string, string>;
}

export interface Ending {
  /** An order is `begun` while it runs, and for good if its process dies. That one, or one that `failed`, may have taken effect. */
  outcome: 'begun' | 'done' | 'refused' | 'failed';
  error?: string;
  nodes?: string[];
}

export interface AuditRecord extends Order, Omit<Ending, 'nodes'> {
  /** Sorts by time. */
  id: string;
  at: number;
  /** For the record that stands for a flood of refusals. */
  count?: number;
}

type AuditDocument = Omit<AuditRecord, 'id'> & { _id: string; format: number; expiresAt: Date };

/** In each window, so many refusals of one caller get a record each. One more record counts the rest. */
const FLOOD = { windowMs: 10 * 60_000, ofKnownCaller: 200, ofStrangers: 30 };

interface Allowance {
  left: number;
  count?: (refusal: undefined) => Promise<unknown>;
}

/** Every order and refusal. Each write is durable. */
export class Audit {
  private readonly documents: Collection<AuditDocument>;
  private readonly allowances = new Map<string | undefined, Allowance>();
  private windowEnds = 0;
  private written = 0;

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.documents = db.collection('audit');
  }

  async createIndexes(): Promise<void> {
    await this.documents.createIndex({ expiresAt: 1 }, { expireAfterSeconds: 0 });
  }

  /** Comes before the order is carried out, so that none takes effect without a record. */
  async begin(order: Order): Promise<(ending: Ending) => Promise<void>> {
    const document = this.toDocument(order, { outcome: 'begun' });
    await this.documents.insertOne(document, DURABLE);
    return async (ending) => void (await this.documents.updateOne({ _id: document._id }, { $set: ending }, DURABLE));
  }

  /** Callers that have no role share one allowance, since they can make up names and addresses. */
  async refuse(order: Order, error: string, hasRole: boolean): Promise<void> {
    const allowance = this.allowanceOf(hasRole ? order.by : undefined);
    if (allowance.left-- > 0) {
      await this.documents.insertOne(this.toDocument(order, { outcome: 'refused', error }), DURABLE);
    } else {
      allowance.count ??= this.counter(hasRole ? order : { by: 'anonymous', verified: false, via: order.via });
      await allowance.count(undefined);
    }
  }

  /** Oldest first. */
  async since(time: number, only: { node?: string; after?: string; limit: number }): Promise<AuditRecord[]> {
    const filter = { _id: { $gte: idPrefix(time), $gt: only.after ?? '' }, ...(only.node && { nodes: only.node }) };
    const documents = await this.documents.find(filter, { sort: { _id: 1 }, limit: only.limit }).toArray();
    return documents.map(({ _id: id, format, expiresAt, ...record }) => ({ id, ...record }));
  }

  private allowanceOf(caller: string | undefined): Allowance {
    if (Date.now() >= this.windowEnds) {
      this.allowances.clear();
      this.windowEnds = Date.now() + FLOOD.windowMs;
    }
    const allowance = this.allowances.get(caller) ?? { left: caller ? FLOOD.ofKnownCaller : FLOOD.ofStrangers };
    this.allowances.set(caller, allowance);
    return allowance;
  }

  /** However fast refusals come, it has one write under way. */
  private counter({ by, verified, via }: Pick<Order, 'by' | 'verified' | 'via'>): NonNullable<Allowance['count']> {
    const { _id, ...fields } = this.toDocument(
      { by, verified, via, action: 'various', nodes: [], reason: '', terms: {} },
      { outcome: 'refused', error: 'too many refusals to record each' },
    );
    return batched(async ({ length: count }: undefined[]) => {
      await this.documents.updateOne({ _id }, { $setOnInsert: fields, $inc: { count } }, { ...DURABLE, upsert: true });
      return [];
    }, Infinity);
  }

  private toDocument(order: Order, ending: Omit<Ending, 'nodes'>): AuditDocument {
    const at = Date.now();
    const _id = [idPrefix(at), String(this.written++).padStart(9, '0'), randomBytes(4).toString('hex')].join('-');
    return { _id, at, ...order, ...ending, format: FORMAT, expiresAt: new Date(at + this.retention) };
  }
}

function idPrefix(time: number): string {
  return String(Math.max(0, time)).padStart(15, '0');
}
