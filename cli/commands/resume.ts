import { signedCommand, text, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { print } from '../output.js';

export default signedCommand('resume', 'End a pause.', 'resume incident-42')
  .argument('<name>', 'the name of the pause', text)
  .option('--reason <text>', 'why, for the history', text)
  .action((name: string, options: CommonOptions & { reason?: string }) =>
    withLazaret(options, async ({ fleet, breaker }) => {
      await fleet.resume(name, options.reason);
      const { pauses, trip } = await breaker.status();
      const others = pauses.map((pause) => `The pause ${pause.name} is still on.`);
      if (trip) others.push('The breaker is still tripped.');
      print(options, { resumed: name, pauses }, [`The pause ${name} has ended.`, ...others]);
    }),
  );
