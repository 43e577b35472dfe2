import type { IncomingEvent } from '../../core/event.js';
import type { SequenceExplanation } from '../../core/explain.js';
import { shifted, stampAt } from '../../core/stamp.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { configFor, readNode } from '../connections.js';
import { inputName, readInput } from '../input.js';
import { print, warnOfSlips, type Line } from '../output.js';

export default command(
  'explain',
  'Say which overrides, rule sets and patterns match an event, why the others do not, and what would happen.',
  'config explain examples/fault.json --config lazaret.yaml',
)
  .argument('<event>', 'a file of events, which patterns count together; - for standard input')
  .option('--live', "read each event's Node from the cluster, for the rules that depend on it")
  .action(async (file: string, options: CommonOptions & { live?: boolean }) => {
    const { Explainer } = await import('../../core/explain.js');
    const config = await configFor(options);
    warnOfSlips(config);
    const [explainer, now] = [new Explainer(config), stampAt(Date.now())];
    const explanations: SequenceExplanation[] = [];
    for (const [index, event] of (await readEvents(file)).entries()) {
      const node = options.live ? await readNode(config, event.nodeName) : undefined;
      explanations.push(explainer.next({ generatedTimestamp: shifted(now, index), ...event }, node));
    }
    print(options, explanations, explanations.flatMap(describe).slice(1));
  });

async function readEvents(file: string): Promise<IncomingEvent[]> {
  const { BadEvents, LIMITS, parseEvents } = await import('../../ingest/parse/events.js');
  try {
    return parseEvents(await readInput(file, LIMITS.batchBytes));
  } catch (error) {
    throw error instanceof BadEvents ? new UsageError(`${inputName(file)}: ${error.message}`) : error;
  }
}

function describe({ node, event, overrides, ruleSets, patterns, outcome }: SequenceExplanation): Line[] {
  const colours = { match: 'green', 'no-match': 'dim', unknown: 'yellow', evidence: 'yellow' } as const;
  const rules = [
    ...overrides.map((one) => ({ ...one, name: `override ${one.name}` })),
    ...ruleSets,
    ...patterns.map((one) => ({ ...one, name: `pattern ${one.name}` })),
  ];
  const verdicts = rules.map(({ name, result, why }) => ['', { text: result, colour: colours[result] }, name, why]);
  const derived = patterns.flatMap(({ fault }) =>
    fault ? [`A pattern raises ${fault.event}.`, ...fault.outcome.map((line) => `  ${line}`)] : [],
  );
  return ['', `${node}: ${event}`, ...verdicts, ...outcome, ...derived];
}
