#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { readdirSync } from 'node:fs';
import { messageOf, printable } from '../core/text.js';
import { packageManifest } from '../platform/package-root.js';

const WRONG_USAGE = 2;

/** Each file in `commands/` exports one. It loads what it needs only when it runs. */
async function loadCommands(named: string | undefined): Promise<Command[]> {
  const folder = new URL('commands/', import.meta.url);
  const all = readdirSync(folder).filter((file) => file.endsWith('.js'));
  // The others would take megabytes of the agent's memory.
  const files = all.includes(`${named}.js`) ? [`${named}.js`] : all;
  const modules = files.map((file) => import(new URL(file, folder).href) as Promise<{ default: Command }>);
  return (await Promise.all(modules)).map((module) => module.default);
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

/** kubectl takes such options before the command too, so `--config F status` becomes `status --config F`. */
function withOptionsLast(command: Command, args: string[], early: string[] = []): string[] {
  const [first = '', ...rest] = args;
  const member = command.commands.find((one) => one.name() === first);
  if (member) return [first, ...withOptionsLast(member, rest, early)];
  const option =
    command.commands.length > 0 &&
    /^(?:-[co]|--(?:config|output|by|server|token-file|ca-file)(?==|$))(.*)/s.exec(first);
  if (!option) return command.commands.length > 0 ? args : [...early, ...args];
  const length = option[1] ? 1 : 2;
  return withOptionsLast(command, args.slice(length), [...early, ...args.slice(0, length)]);
}

function report(error: unknown): number {
  // Commander has already said what is wrong.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
  const isConfig = error instanceof Error && error.name === 'ConfigError';
  console.error(`lazaret: ${isConfig ? error.message : printable(messageOf(error))}`);
  const isUsage =
    error instanceof Error && (error.name === 'UsageError' || ('code' in error && error.code === 'invalid'));
  return isConfig || isUsage ? WRONG_USAGE : 1;
}

// As in `lazaret status | head`.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : report(error)));

const { description, version } = packageManifest();
const program = new Command('lazaret').description(description).version(version);
for (const command of await loadCommands(process.argv[2])) program.addCommand(command);
throwInsteadOfExiting(program);
const args = withOptionsLast(program, process.argv.slice(2));
await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => (process.exitCode = report(error)));
