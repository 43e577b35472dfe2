// Run by `agentSettings`, with the config file as its argument.
import { messageOf } from '../core/text.js';

const { loadConfig } = await import('../config/load.js');
try {
  console.log(JSON.stringify(loadConfig(process.argv[2]).agent));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}
