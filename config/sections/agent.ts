import { z } from 'zod';
import { CODE_NAMES, lookUp, type CodeKey } from '../../core/detection/codes.js';
import { AGENT_DEFAULTS, HEARTBEAT_MS, type CodeOverride } from '../../core/detection/settings.js';
import { formatDuration } from '../../core/duration.js';
import { RECOMMENDED_ACTIONS } from '../../core/event.js';
import { quote, suggest } from '../errors.js';
import {
  duration,
  flag,
  numeric,
  positiveDuration,
  readWith,
  section,
  spelledAs,
  text,
  withoutNulls,
} from '../fields.js';
import { selector } from '../labels.js';

const { lookBack, gpus, ports } = AGENT_DEFAULTS;

const ladder = text.transform((name) => String(spelledAs(Object.keys(RECOMMENDED_ACTIONS), name)));

const override = section({
  isFatal: flag.optional().describe('Whether it takes the node out. An action other than NONE implies it.'),
  recommendedAction: ladder.optional().describe('A recommended action, or a ladder of your own.'),
  for: duration.optional().describe('How long a state must last before it is fatal.'),
});

/** `Xid 79` and `xid_079` are `xid-79`. */
function keyOf(written: string): CodeKey {
  const [, family, number] = /^(s?xid)[-_ ]?(\d{1,9})$/.exec(written.trim().toLowerCase()) ?? [];
  if (family) return `${family as 'xid' | 'sxid'}-${Number(number)}`;
  const name = String(spelledAs(CODE_NAMES, written));
  if (CODE_NAMES.includes(name)) return name as CodeKey;
  const hint = /^\d+$/.test(name) ? `write xid-${name} or sxid-${name}` : suggest(name, CODE_NAMES);
  throw new Error(`there is no code ${quote(written)}; ${hint}`);
}

const codes = z.preprocess(withoutNulls, z.record(text, override)).transform(
  readWith((entries) => {
    const byKey: Record<string, CodeOverride> = {};
    for (const [written, entry] of Object.entries(entries)) {
      const key = keyOf(written);
      if (key in byKey) throw new Error(`${key} is given twice`);
      if (entry.for !== undefined && lookUp(key).check.startsWith('SysLogs')) {
        throw new Error(`${key} is a line of the log, which cannot last; for is for states`);
      }
      byKey[key] = entry;
    }
    return byKey;
  }),
);

const heartbeat = section({
  timeout: duration
    .refine((length) => length >= 4 * HEARTBEAT_MS, `must be at least ${formatDuration(4 * HEARTBEAT_MS)}`)
    .prefault('5m')
    .describe("How long a Ready node's agent may go unheard."),
  selector: selector.optional().describe('The nodes that must have an agent. Unset, those that have had one.'),
  isFatal: flag.prefault(false).describe('Whether a silent agent takes its node out.'),
  recommendedAction: ladder.prefault('NONE').describe('What the fault asks for.'),
});

export const agent = section({
  drills: flag.prefault(false).describe('Whether lines that user space wrote to the kernel log count.'),
  lookBack: duration.prefault(formatDuration(lookBack)).describe('At the first start, older lines are history.'),
  codes: codes.prefault({}).describe('Changes to the table of codes, by names such as xid-109 and port_down.'),
  gpus: section({
    interval: positiveDuration.prefault(formatDuration(gpus.interval)).describe('The time between queries.'),
    timeout: positiveDuration.prefault(formatDuration(gpus.timeout)).describe('When a query counts as hung.'),
    expected: numeric(z.int().min(0)).prefault(0).describe('How many GPUs a machine must have, if it has any.'),
  })
    .prefault({})
    .describe('The state of GPUs, from nvidia-smi.'),
  ports: section({
    interval: positiveDuration.prefault(formatDuration(ports.interval)).describe('The time between looks.'),
    ignore: z.array(text).prefault([]).describe('Devices such as mlx5_4, with * and ? as wildcards.'),
  })
    .prefault({})
    .describe('The state of InfiniBand and RoCE ports, from sysfs.'),
  heartbeat: heartbeat.prefault({}).describe('What serve makes of an agent that it no longer hears.'),
});
