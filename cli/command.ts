import { Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../core/duration.js';
import { checkSelector, isNodeName } from '../core/selector.js';
import { MAX_TEXT_LENGTH, messageOf } from '../core/text.js';

export interface CommonOptions {
  config?: string;
  output: 'text' | 'json';
  /** Only for commands that change something. */
  by?: string;
}

export interface OperatorOptions extends CommonOptions {
  server?: string;
  tokenFile?: string;
  caFile?: string;
}

/** Exits with status 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** A command with the options that all have. */
export function command(name: string, description: string, ...examples: string[]): Command {
  return new Command(name)
    .description(description)
    .option('-c, --config <file>', 'the config file (default: LAZARET_CONFIG, else a running sandbox)')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'))
    .addHelpText('after', `\nExample:\n${examples.map((example) => `  lazaret ${example}`).join('\n')}`);
}

/** A command that goes into the history under someone's name. */
export function signedCommand(name: string, description: string, ...examples: string[]): Command {
  return signed(command(name, description, ...examples));
}

/** A command that only calls operations, and so works through the API too. */
export function operatorCommand(name: string, description: string, ...examples: string[]): Command {
  return withCredentials(
    command(name, description, ...examples).option('--server <url>', 'go through the API (default: LAZARET_SERVER)'),
  );
}

/** An operator's command that changes something. */
export function orderCommand(name: string, description: string, ...examples: string[]): Command {
  return signed(operatorCommand(name, description, ...examples));
}

/** Gives `-o` more choices. */
export function withFormats(formats: readonly string[], command: Command): Command {
  command.options.find(({ long }) => long === '--output')?.choices(formats);
  return command;
}

export function withCredentials(command: Command): Command {
  return command
    .option('--token-file <file>', 'a file that holds a bearer token')
    .option('--ca-file <file>', "the certificates to trust, in PEM (default: the system's)");
}

function signed(command: Command): Command {
  return command.option('--by <name>', 'who is acting (default: your login)', text);
}

/** A command that only has others under it. */
export function group(name: string, description: string, example: string, ...members: Command[]): Command {
  const parent = new Command(name).description(description).addHelpText('after', `\nExample:\n  lazaret ${example}`);
  for (const member of members) parent.addCommand(member);
  return parent;
}

export function roleOption(description: string): Option {
  return new Option('--role <role>', description).choices(['all', 'ingest', 'worker']).default('all');
}

// Readers of arguments and options.

export function nodeName(written: string): string {
  const name = written
    .trim()
    .toLowerCase()
    .replace(/^nodes?\//, '');
  if (isNodeName(name)) return name;
  throw new InvalidArgumentError('It is not a valid node name.');
}

export function nodeNames(written: string, earlier: string[] = []): string[] {
  earlier.push(nodeName(written));
  return earlier;
}

export function text(written: string): string {
  if (written.trim() && written.length <= MAX_TEXT_LENGTH) return written.trim();
  throw new InvalidArgumentError(`It must have 1 to ${MAX_TEXT_LENGTH} characters.`);
}

export function count(written: string): number {
  if (/^[1-9]\d{0,8}$/.test(written)) return Number(written);
  throw new InvalidArgumentError('It must be a whole number above zero.');
}

export function countFromZero(written: string): number {
  if (/^\d{1,9}$/.test(written)) return Number(written);
  throw new InvalidArgumentError('It must be a whole number.');
}

export function duration(written: string): number {
  const milliseconds = explained(() => parseDuration(written));
  if (milliseconds > 0) return milliseconds;
  throw new InvalidArgumentError('It must be longer than zero.');
}

/** An empty one is refused: it is most likely an unset shell variable, and would select every node. */
export function selector(written: string): string {
  explained(() => checkSelector(text(written)));
  return text(written);
}

function explained<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}
