/** The commands that a node's status suggests. */
import { shellWord } from '../text.js';

export function releaseCommand(node: string): string {
  return `lazaret release ${node} --reason TEXT`;
}

export function holdCommand(node: string): string {
  return `lazaret hold ${node} --drain --ticket TICKET`;
}

export function forceCommand(node: string): string {
  return `lazaret drain ${node} --force --reason TEXT`;
}

export function abandonCommand(node: string): string {
  return `lazaret abandon ${node} --reason TEXT`;
}

export function retryCommand(node: string): string {
  return `lazaret retry ${node}`;
}

export function repairCommand(node: string, action = 'NAME'): string {
  return `lazaret repair ${node} --action ${action} --reason TEXT`;
}

export function resumeCommand(name: string): string {
  return `lazaret resume ${name.startsWith('-') ? '-- ' : ''}${shellWord(name)}`;
}
