import { group } from '../command.js';
import check from '../config/check.js';
import explain from '../config/explain.js';
import importCommand from '../config/import.js';
import schema from '../config/schema.js';

export default group(
  'config',
  'Check, explain and import a config.',
  'config check lazaret.yaml',
  check,
  schema,
  explain,
  importCommand,
);
