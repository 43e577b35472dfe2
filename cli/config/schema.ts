import { command } from '../command.js';
import { toJson } from '../output.js';

export default command(
  'schema',
  'Print the JSON Schema of the config, for editors.',
  'config schema > lazaret.schema.json',
).action(async () => {
  const { configJsonSchema } = await import('../../config/schema.js');
  console.log(toJson(configJsonSchema()));
});
