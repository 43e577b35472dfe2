import { timeText } from '../duration.js';
import { plural, printable } from '../text.js';
import type { EpisodeEvidence, Evidence } from './evidence.js';
import { figure } from './tables.js';

export function evidenceAsMarkdown(evidence: Evidence): string {
  const { node, since, until, totals, machines, gpus, reports, reportsSince, reportsLeftOut, episodes } = evidence;
  const counts = `${plural(totals.episodes, 'episode')} with a fault, ${plural(totals.repairs, 'repair')} tried`;
  const messages = reports.flatMap((report) => report.messages).sort((a, b) => a.at.localeCompare(b.at));
  const blocks = [
    `# Fault evidence for ${node}`,
    `From ${time(since)} to ${time(until)}: ${counts}, ${figure(totals.hoursOutOfService)} hours out of service.`,
    machines.length > 1 &&
      `**This covers ${machines.length} machines:** the name has had several, or a faulty GPU has moved.`,
    ...section('Hardware', [...machines.map(describeMachine), gpuTable(gpus)]),
    ...section('Counts', [
      reports.length > 0 && reportsSince && `Single reports are kept since ${time(reportsSince)}.`,
      table(
        ['Fault', 'Device', 'Fatal', 'Count', 'First', 'Last'],
        reports.map(({ fault, gpu, pci, isFatal, count, first, last }) => [
          ...[code(fault), code(gpu ?? pci), isFatal ? 'yes' : 'no'],
          ...[figure(count), time(first), time(last)],
        ]),
      ),
      reportsLeftOut > 0 && `${plural(reportsLeftOut, 'report')} of further faults are not listed.`,
    ]),
    ...section('Messages', [verbatim(messages.map(({ at, text }) => `${time(at)} ${text}`))]),
    ...section(
      'Episodes and repairs',
      episodes.flatMap((episode) => describeEpisode(episode, machines.length > 1)),
    ),
  ];
  return blocks.filter(Boolean).join('\n\n');
}

type Block = string | false | undefined;

function section(title: string, blocks: Block[]): Block[] {
  return blocks.some(Boolean) ? [`## ${title}`, ...blocks] : [];
}

function describeMachine(machine: Evidence['machines'][number], index: number): Block {
  const { nodes, serial, systemUuid, providerId, labels } = machine;
  const facts = {
    Node: nodes.join(', '),
    'Serial number': serial,
    'System UUID': systemUuid,
    'Provider ID': providerId,
  };
  const rows = [
    ...Object.entries(facts).flatMap(([name, value]) => (value ? [[name, code(value)]] : [])),
    ...Object.entries(labels).map((label) => label.map(code)),
  ];
  return table([`Machine ${index + 1}`, ''], rows);
}

function gpuTable(gpus: Evidence['gpus']): Block {
  const rows = gpus.map(({ uuid, serial, pci, chassisSerial }) => [uuid, serial, pci, chassisSerial].map(code));
  return table(['GPU', 'Serial number', 'PCI address', 'Chassis serial number'], rows);
}

function describeEpisode(episode: EpisodeEvidence, namesMachine: boolean): Block[] {
  const { machine, kind, ticket, openedAt, endedAt, faults, repairs, verifications } = episode;
  const ending = ({ result, why }: { result: string; why?: string }): string => result + (why ? `: ${code(why)}` : '');
  const lines = [
    ...faults.map(({ at, fault, gpu, cameBackAt }) => ({
      at,
      text: `Fault ${code(fault)}${gpu ? ` on ${code(gpu)}` : ''}.${cameBackAt ? ` It came back at ${time(cameBackAt)}.` : ''}`,
    })),
    ...repairs.map((repair) => ({
      at: repair.at,
      text: `Repair ${code(repair.action)} ${ending(repair)}.${repair.faultStayed ? ' The fault stayed.' : ''}`,
    })),
    ...verifications.map((check) => ({ at: check.at, text: `Verification ${ending(check)}.` })),
  ].sort((a, b) => a.at.localeCompare(b.at));
  const title = [
    endedAt ? `${time(openedAt)} to ${time(endedAt)}, ${kind}` : `${time(openedAt)}, still open`,
    ...(namesMachine ? [`machine ${machine}`] : []),
    ...(ticket ? [`ticket ${code(ticket)}`] : []),
  ];
  return [
    `### ${title.join(', ')}`,
    verbatim([...new Set(faults.map(({ message }) => message).filter(Boolean))]),
    lines.map(({ at, text }) => `- ${time(at)} ${text}`).join('\n'),
  ];
}

function table(columns: string[], rows: string[][]): Block {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length > 0 && [columns, columns.map(() => '---'), ...rows].map(line).join('\n');
}

/** No line can end an indented block, as one could a fence. */
function verbatim(lines: string[]): Block {
  return lines.map((line) => `    ${printable(line)}`).join('\n');
}

/** Nothing in it is read as Markdown or HTML. A backslash could undo the escape of a table's bar. */
function code(text: string | undefined): string {
  return text ? `\`${printable(text).replaceAll('`', "'").replace(/\\+\|/g, '|')}\`` : '-';
}

function time(written: string): string {
  return timeText(Date.parse(written));
}
