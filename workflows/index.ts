export { breakerWorkflow } from './breaker.js';
export { nodeWorkflow } from './node.js';
export { sweepWorkflow } from './sweep.js';
