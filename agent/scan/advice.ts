import type { Cause } from '../../core/detection/code.js';
import { lookUp } from '../../core/detection/codes.js';
import { formatDuration } from '../../core/duration.js';
import type { Found } from './scanner.js';

const CAUSES: Record<Cause, { blame: string; ifNotFatal: string }> = {
  application: {
    blame: 'the application',
    ifNotFatal: 'Debug or restart the application. Suspect the machine only if several programs meet this on it alone.',
  },
  hardware: {
    blame: 'the hardware',
    ifNotFatal: 'Restart what it hit, if anything. Have the part checked if it recurs.',
  },
  firmware: { blame: 'the firmware', ifNotFatal: 'Nothing yet. If it recurs, update the firmware and the driver.' },
  software: {
    blame: 'the driver or system software',
    ifNotFatal: 'Check the driver and its services, and update them if it recurs.',
  },
  link: { blame: 'a link, its cable or its far end', ifNotFatal: 'Nothing yet. Have the link checked if it recurs.' },
  site: { blame: 'power, cooling or the network', ifNotFatal: 'Tell those who run the site. A reboot does not help.' },
  'other-error': { blame: 'another error, or a kill', ifNotFatal: 'Look at the findings beside it.' },
  unclear: { blame: 'unclear', ifNotFatal: 'Restart what it hit, if anything. Run a diagnostic if it recurs.' },
};

const ACTIONS = new Map([
  ['COMPONENT_RESET', 'Stop the work on this GPU and reset it with nvidia-smi -r, or reboot.'],
  ['RESTART_VM', 'Drain the node and reboot it.'],
  ['RESTART_BM', 'Drain the node and reboot it. If the fault is back after that, have the hardware checked.'],
  ['REPLACE_VM', 'Drain the node and replace it.'],
  ['CONTACT_SUPPORT', 'Drain the node, and have a person or the vendor look at it.'],
]);

/** What a finding means, whose fault it likely is, and what to do. */
export function adviceOn({ finding, ifLasting }: Found): { meaning: string; likelyCause: string; advice: string } {
  const { meaning, cause } = lookUp(finding.key);
  const { blame, ifNotFatal } = CAUSES[cause];
  const todo = (action: string): string => ACTIONS.get(action) ?? `Drain the node, and apply ${action}.`;
  const advice = ifLasting
    ? `See whether it lasts for ${formatDuration(ifLasting.lasting)}. If so: ${todo(ifLasting.action)}`
    : finding.action
      ? todo(finding.action)
      : ifNotFatal;
  return { meaning, likelyCause: blame, advice };
}
