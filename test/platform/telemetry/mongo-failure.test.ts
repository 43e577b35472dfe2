import { ApplicationFailure } from '@temporalio/common';
import { MongoNetworkError } from 'mongodb';
import { expect, it } from 'vitest';
import { explainMongoError } from '../../../platform/telemetry/mongo-failure.js';

const refused = new MongoNetworkError('connect ECONNREFUSED');
const fromActivity = ApplicationFailure.create({ message: refused.message, type: refused.name });

it.each([
  ['from the driver', refused],
  ['through a workflow', new Error('Workflow Update failed', { cause: fromActivity })],
])('names MongoDB in an error that comes %s', (_name, error) => {
  expect(explainMongoError(error)).toBe('cannot use MongoDB: connect ECONNREFUSED');
});

it("does not blame it for another server's", () => {
  expect(explainMongoError(new Error('connect ECONNREFUSED'))).toBeUndefined();
});
