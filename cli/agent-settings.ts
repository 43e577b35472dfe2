import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { AGENT_DEFAULTS, type AgentSettings } from '../core/detection/settings.js';
import type { CommonOptions } from './command.js';
import { namedConfigFile } from './connections.js';

const READER = fileURLToPath(new URL('print-agent-settings.js', import.meta.url));

/** The config's section `agent`. Another process reads it, so that the schema takes none of the agent's memory. */
export async function agentSettings(options: CommonOptions & { drills?: boolean }): Promise<AgentSettings> {
  const file = namedConfigFile(options);
  const isConfigured = file !== undefined || Object.keys(process.env).some((name) => name.startsWith('LAZARET_AGENT_'));
  const settings = isConfigured ? await read(file) : AGENT_DEFAULTS;
  return { ...settings, drills: options.drills ?? settings.drills };
}

function read(file: string | undefined): Promise<AgentSettings> {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [READER, ...(file === undefined ? [] : [file])], (error, output, complaint) => {
      if (error) reject(Object.assign(new Error(complaint.trim() || error.message), { name: 'ConfigError' }));
      else resolve(JSON.parse(output) as AgentSettings);
    });
  });
}
