import { operatorCommand, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default operatorCommand(
  'whoami',
  'Show your name and role, as Lazaret sees them.',
  'whoami --server https://lazaret.example.com --token-file token',
).action((options: OperatorOptions) =>
  withOperations(options, async ({ whoami }) => {
    const caller = await whoami();
    print(options, caller, [
      ['Name:', caller.verified ? caller.name : `${caller.name} (unverified)`],
      ['Role:', caller.role],
    ]);
  }),
);
