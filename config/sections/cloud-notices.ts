import { z } from 'zod';
import { CLOUDS } from '../../core/maintenance/cloud-notices.js';
import { choice, section, text } from '../fields.js';
import { selector } from '../labels.js';

const entry = section({
  cloud: choice(CLOUDS).describe("Whose notices. aws is its node termination handler's taints."),
  action: text.prefault('reboot').describe('An action or a ladder, which runs once the node is drained.'),
  selector: selector.prefault('').describe("The node's labels."),
});

/** A cloud's name alone stands for an entry with the defaults. */
export const cloudNotices = z.array(
  z
    .preprocess((written) => (typeof written === 'string' ? { cloud: written } : written), entry)
    .meta({ type: ['object', 'string'] }),
);
