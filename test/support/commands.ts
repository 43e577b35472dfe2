import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { packageRoot } from '../../platform/package-root.js';

const withMembers = (command: Command): Command[] => [command, ...command.commands.flatMap(withMembers)];

/** The commands of `lazaret`, and theirs. */
export async function allCommands() {
  const folder = join(packageRoot(), 'cli/commands');
  const modules = await Promise.all(readdirSync(folder).map((file) => import(join(folder, file))));
  return modules.flatMap((module) => withMembers(module.default));
}
