/** `npm run test:peers`: runs the tests in a network namespace that has only loopback. Its arguments go to Vitest. */
import { messageOf } from '../../core/text.js';
import { findTools } from '../support/tools.js';
import { checkFolder } from './folder.js';
import { runIsolated, whyNoIsolation } from './isolation.js';

try {
  const filters = process.argv.slice(2);
  // A file that is run alone checks for its own program.
  checkFolder(filters.length > 0 ? [] : undefined);
  const obstacle = whyNoIsolation();
  if (obstacle) throw new Error(obstacle);
  await findTools();
  process.exitCode = await runIsolated(['vitest', 'run', '--project', 'peers', ...filters]);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
