/** When each node had which opt-out labels. Neither a Node nor their store keeps that, so the shadow writes it down. */
import type { Collection, Db } from 'mongodb';
import type { Node, StringMap } from '../../core/kubernetes.js';
import { filterMap } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { canonical } from '../../core/text.js';
import { checkFormat, FORMAT, isDuplicateKey, REPEATABLE } from '../../platform/store/documents.js';

/** The node came to have these labels, and no other opt-out labels, after one time and by another. */
export interface OptOutChange {
  after: number;
  by: number;
  labels: StringMap;
}

interface OptOutDocument {
  _id: string;
  format: number;
  /** Labels are kept as JSON, since their keys have dots. */
  latest: string;
  changes: { after: number; by: number; labels: string }[];
}

const KEPT_CHANGES = 200;
const NONE = canonical({});

/** Every label that has the key of an opt-out label, whatever its value. */
export function optOutLabelsOf({ metadata }: Node, { quarantine }: Policy): StringMap {
  return filterMap(metadata.labels, (key) => quarantine.skipNodeLabels.some((label) => label.key === key));
}

export class OptOutLog {
  private readonly documents: Collection<OptOutDocument>;
  private written?: Map<string, string>;
  private lookedAt = 0;

  constructor(db: Db) {
    this.documents = db.collection('optOuts');
  }

  /** Notes what has changed since the last look. Every worker may do so. */
  async look(nodes: ReadonlyMap<string, Node>, policy: Policy, now: number): Promise<void> {
    const written = (this.written ??= await this.readLatest());
    const present = new Map<string, string>();
    for (const [name, node] of nodes) {
      const labels = optOutLabelsOf(node, policy);
      if (Object.keys(labels).length > 0) present.set(name, canonical(labels));
    }
    for (const name of new Set([...written.keys(), ...present.keys()])) {
      const labels = present.get(name) ?? NONE;
      if (written.get(name) === labels) continue;
      await this.add(name, { after: this.lookedAt, by: now, labels });
      if (labels === NONE) written.delete(name);
      else written.set(name, labels);
    }
    this.lookedAt = now;
  }

  /** Oldest first. */
  async changesOf(nodes: string[]): Promise<Map<string, OptOutChange[]>> {
    const documents = await this.documents.find({ _id: { $in: nodes } }).toArray();
    return new Map(
      documents.map((document) => {
        checkFormat(document, `the opt-outs of ${document._id}`);
        return [document._id, document.changes.map((one) => ({ ...one, labels: JSON.parse(one.labels) as StringMap }))];
      }),
    );
  }

  private async readLatest(): Promise<Map<string, string>> {
    const documents = await this.documents.find({ latest: { $ne: NONE } }, { projection: { latest: 1 } }).toArray();
    return new Map(documents.map(({ _id, latest }) => [_id, latest]));
  }

  private async add(_id: string, change: OptOutDocument['changes'][number]): Promise<void> {
    try {
      await this.documents.updateOne(
        { _id, latest: { $ne: change.labels } },
        {
          $set: { format: FORMAT, latest: change.labels },
          $push: { changes: { $each: [change], $slice: -KEPT_CHANGES } },
        },
        { ...REPEATABLE, upsert: true },
      );
    } catch (error) {
      // Another worker has noted it.
      if (!isDuplicateKey(error)) throw error;
    }
  }
}
