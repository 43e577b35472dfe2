/** One connection's or one request's part of a `Room`. */
export interface Stay {
  /** This very stay may be put out for it. A negative amount gives room back. */
  grow(amount: number): void;
  /** From now on it cannot be put out. */
  pin(): void;
  leave(): void;
}

interface Guest {
  amount: number;
  since: number;
  putOut(): void;
}

interface Owner {
  amount: number;
  unpinned: Set<Guest>;
}

/**
 * Something scarce, shared among owners. Nobody is turned away at the door, since then a few slow callers could shut
 * out all others. When it is full, the owner who has the most loses the stay that has taken the most for the longest.
 */
export class Room {
  private readonly owners = new Map<string, Owner>();
  private amount = 0;

  constructor(private readonly capacity: number) {}

  get taken(): number {
    return this.amount;
  }

  /** The stay takes nothing until it grows. It has left by the time that `onPutOut` is called. */
  enter(name: string, onPutOut: () => void): Stay {
    let owner: Owner | undefined;
    let hasLeft = false;
    const book = (amount: number): Owner => {
      owner ??= this.owners.get(name) ?? { amount: 0, unpinned: new Set() };
      guest.amount += amount;
      owner.amount += amount;
      this.amount += amount;
      if (owner.amount > 0) this.owners.set(name, owner);
      else this.owners.delete(name);
      return owner;
    };
    const leave = (): void => {
      if (!hasLeft && owner) book(-guest.amount).unpinned.delete(guest);
      hasLeft = true;
    };
    const guest: Guest = {
      amount: 0,
      since: performance.now(),
      putOut() {
        leave();
        onPutOut();
      },
    };
    return {
      grow: (amount) => {
        if (hasLeft || amount === 0) return;
        book(amount).unpinned.add(guest);
        this.makeRoom();
      },
      pin: () => void owner?.unpinned.delete(guest),
      leave,
    };
  }

  private makeRoom(): void {
    while (this.amount > this.capacity) {
      const now = performance.now();
      const owner = greatest(this.owners.values(), ({ amount, unpinned }) => (unpinned.size > 0 ? amount : 0));
      const guest = owner && greatest(owner.unpinned, ({ amount, since }) => amount * (now - since + 1));
      if (!guest) return;
      guest.putOut();
    }
  }
}

function greatest<Item>(items: Iterable<Item>, measure: (item: Item) => number): Item | undefined {
  let [found, most]: [Item | undefined, number] = [undefined, 0];
  for (const item of items) {
    const size = measure(item);
    if (size > most) [found, most] = [item, size];
  }
  return found;
}
