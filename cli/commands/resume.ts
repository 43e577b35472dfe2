import { orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand('resume', 'End a pause.', 'resume incident-42')
  .argument('<name>', 'the name of the pause', text)
  .option('--reason <text>', 'why, for the history', text)
  .action((name: string, options: OperatorOptions & { reason?: string }) =>
    withOperations(options, async ({ resume, getBreaker }) => {
      const { pauses } = await resume({ name, reason: options.reason });
      const { trip } = await getBreaker();
      const others = pauses.map((pause) => `The pause ${pause.name} is still on.`);
      if (trip) others.push('The breaker is still tripped.');
      print(options, { resumed: name, pauses }, [`The pause ${name} has ended.`, ...others]);
    }),
  );
