import { open } from 'node:fs/promises';
import type { Scan } from '../../agent/scan/scan.js';
import type { EventInput } from '../../client/send.js';
import { messageOf, plural } from '../../core/text.js';
import { agentSettings } from '../agent-settings.js';
import { command, nodeName, UsageError, type CommonOptions } from '../command.js';
import { keepHeapSmall } from '../footprint.js';
import { inputName } from '../input.js';
import { print, type Line } from '../output.js';

interface Options extends CommonOptions {
  node?: string;
  drills?: boolean;
}

export default command(
  'scan',
  "Explain the faults in a saved kernel log, or in nvidia-smi's output. It needs no servers.",
  'scan /var/log/kern.log',
  'scan - < dmesg.txt',
)
  .argument('<file>', 'from dmesg, journalctl, syslog or nvidia-smi -q -x; - for standard input')
  .option('--node <name>', "the events' node (default: the host that a line names, else unknown)", nodeName)
  .option('--drills', 'count the lines that user space wrote')
  .action(async (file: string, options: Options) => {
    keepHeapSmall();
    const { eventOf, piecesOf, scan } = await import('../../agent/scan/scan.js');
    const settings = await agentSettings(options);
    const read = async (): Promise<Scan> => {
      const handle = file === '-' ? undefined : await open(file);
      return scan(piecesOf(handle?.fd ?? 0), settings).finally(() => handle?.close());
    };
    const result = await read().catch((error: unknown) => {
      throw new UsageError(`cannot read ${inputName(file)}: ${messageOf(error)}`);
    });

    const { findings, totals, isCutOff } = result;
    const events = findings.map((found) => eventOf(found, options.node));
    const paragraphs = events.flatMap((event, index) => paragraph(event, (findings[index]?.boot ?? 0) < totals.boots));
    print(options, events, [...paragraphs, summary(events, totals)]);
    if (totals.lines === 0) console.error(`warning: ${inputName(file)} is empty; reading the kernel log may take root`);
    if (totals.fromUserSpace > 0) {
      console.error(
        `warning: ignored ${plural(totals.fromUserSpace, 'line')} that user space wrote; --drills counts them`,
      );
    }
    if (totals.leftOut > 0) {
      console.error(`warning: there are too many different faults; left out ${plural(totals.leftOut, 'line')}`);
    }
    if (totals.tables > 0 && totals.gpus === 0) {
      console.error(
        "warning: nvidia-smi's table shows too little of a GPU's state; scan the output of nvidia-smi -q -x",
      );
    }
    if (isCutOff) throw new UsageError(`the XML in ${inputName(file)} is cut off, so some GPUs were not read`);
  });

function paragraph(event: EventInput, hasBootedSince: boolean): Line[] {
  const { nodeName: node, checkName, errorCode, isFatal, recommendedAction, entitiesImpacted = [] } = event;
  const { meaning, likelyCause = '', advice = '', count, line } = event.metadata ?? {};
  const name = `${{ SysLogsXIDError: 'Xid ', SysLogsSXIDError: 'SXid ' }[checkName] ?? ''}${errorCode?.[0]}`;
  const places = entitiesImpacted.map(({ entityType, entityValue }) => `${entityType} ${entityValue}`);
  const where = [...(node === 'unknown' ? [] : [node]), ...places.filter((place) => !place.startsWith('REG'))];
  const times = count === '1' ? `line ${line}` : `${count} times, from line ${line}`;
  const verdict = isFatal ? `fatal, ${event.customRecommendedAction ?? recommendedAction}` : 'not fatal';
  return [
    [{ text: `${name}: ${meaning} (${verdict})`, colour: isFatal ? 'red' : 'yellow' }],
    ...(where.length > 0 ? [`  Where   ${where.join(', ')}`] : []),
    ...(checkName.startsWith('SysLogs')
      ? [`  Seen    ${times}${hasBootedSince ? '; the log shows a boot after that' : ''}`]
      : []),
    `  Text    ${event.message}`,
    `  Cause   ${likelyCause}`,
    `  To do   ${advice}`,
    '',
  ];
}

function summary(events: EventInput[], { lines, gpus }: Scan['totals']): string {
  const read = `Read ${plural(lines, 'line')}${gpus > 0 ? `, with the state of ${plural(gpus, 'GPU')}` : ''}`;
  const fatal = events.filter(({ isFatal }) => isFatal).length;
  return `${read}: ${events.length > 0 ? `${plural(events.length, 'finding')}, ${fatal} fatal` : 'no findings'}.`;
}
