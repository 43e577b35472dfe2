/** Runs one hostile sender until it is killed. The drill's own process carries Lazaret's connections, and must stay quick. */
import { HOSTILE_SENDERS } from './hostile-senders.js';

const [name, target] = process.argv.slice(2);
const sending = HOSTILE_SENDERS[name!]!(JSON.parse(target!));
process.on('disconnect', () => process.exit()).send!('sending');
await sending;
