import { expect, test, vi } from 'vitest';
import { newWake } from '../../platform/store/wakes.js';
import { Signaller } from '../../worker/wakeups/signaller.js';

test('a signal that has waited until another replica may claim it is not sent as well', async () => {
  const [signalWithStart, markSent] = [vi.fn(), vi.fn()];
  const temporal = { withDeadline: (_deadline, call) => call(), workflow: { signalWithStart } };
  const signaller = new Signaller({ wakes: { markSent } }, temporal, 'lazaret', vi.fn());
  const owed = (node: string, dueInMs: number) => ({ node, wake: newWake({ signal: 'wake', summary: '', dueInMs }) });
  signaller.send(owed('lapsed', 0));
  signaller.send(owed('ours', 3_600_000));
  await signaller.close();
  expect(signalWithStart.mock.calls.map(([, { workflowId }]) => workflowId)).toEqual(['node/ours']);
  expect(markSent).toHaveBeenCalledOnce();
});
