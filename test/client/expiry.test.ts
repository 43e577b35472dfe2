import { expect, test } from 'vitest';
import { Fleet } from '../../client/fleet.js';
import { Nodes } from '../../client/nodes.js';

test.for([0, -1, NaN, Infinity, 1e300, '1h'])(
  'a hold or silence for %s is refused before anything is stored',
  async (duration) => {
    const noStore = undefined;
    await expect(new Nodes(noStore, 'alice').hold('n1', 'OPS-1', duration)).rejects.toThrow('a hold needs a duration');
    await expect(new Fleet(noStore, 'alice').silence({ check: 'Xid', duration })).rejects.toThrow(
      'a silence needs a duration',
    );
  },
);
