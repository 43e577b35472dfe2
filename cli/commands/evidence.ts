import { nodeName, operatorCommand, text, withFormats, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { toJson } from '../output.js';

export default withFormats(
  ['text', 'markdown', 'json'],
  operatorCommand(
    'evidence',
    "Write out a node's serial numbers, messages, counts and repairs for its vendor, as Markdown.",
    'evidence gpu-2 --since 180d > gpu-2.md',
  ),
)
  .argument('<node>', 'the node', nodeName)
  .option('--since <time>', 'a time in RFC 3339, or a duration before now', text, '90d')
  .action((node: string, options: OperatorOptions & { since: string }) =>
    withOperations(options, async ({ getEvidence }) => {
      const evidence = await getEvidence({ node, since: options.since });
      const { evidenceAsMarkdown } = await import('../../core/report/evidence-markdown.js');
      console.log(options.output === 'json' ? toJson(evidence) : evidenceAsMarkdown(evidence));
    }),
  );
