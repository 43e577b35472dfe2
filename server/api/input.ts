import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OperationError } from '../../client/errors.js';
import type { Operation } from '../../client/operations/operation.js';
import { decodeText } from '../../platform/decode.js';
import { isMapping } from '../../platform/mapping.js';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

interface ObjectSchema {
  properties: Record<string, JsonSchema>;
  required?: string[];
}

export function inputSchemaOf({ input }: Operation): ObjectSchema {
  const { $schema, properties = {}, ...schema } = z.toJSONSchema(input, { io: 'input' });
  return { ...schema, properties: properties as Record<string, JsonSchema> };
}

/** Makes the function that gathers an operation's input from the path, and the query or the body. */
export function inputReader(operation: Operation): (request: FastifyRequest) => object {
  const types = new Map(Object.entries(inputSchemaOf(operation).properties).map(([key, { type }]) => [key, type]));
  return (request) => {
    const params = request.params as Record<string, string>;
    const query = Object.entries(request.query as object).map(([key, value]) => [key, typed(value, types.get(key))]);
    if (operation.method === 'POST' && query.length > 0) throw invalid('a POST takes its fields in the body');
    const fields = operation.method === 'GET' ? (Object.fromEntries(query) as object) : bodyOf(request);
    const twice = Object.keys(params).find((key) => Object.hasOwn(fields, key));
    if (twice) throw invalid(`${twice} is given in the path alone`);
    return { ...fields, ...params };
  };
}

/** What does not read as its type is left for the schema to refuse. */
function typed(written: unknown, type: unknown): unknown {
  if (type === 'array') return [written].flat();
  if (typeof written !== 'string') return written;
  if (type === 'boolean' && /^(true|false|)$/i.test(written)) return written.toLowerCase() !== 'false';
  return (type === 'integer' || type === 'number') && /^-?\d+(\.\d+)?$/.test(written) ? Number(written) : written;
}

/** A browser sends JSON to another site only if that site agrees, which we never do. */
function bodyOf({ body, headers }: FastifyRequest): object {
  if (!Buffer.isBuffer(body) || body.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw invalid('send the header "Content-Type: application/json"');
  }
  const fields = parse(body);
  if (isMapping(fields)) return fields;
  throw invalid('the body must be a JSON object');
}

/** The parser's own message would quote the body. */
function parse(body: Buffer): unknown {
  try {
    return JSON.parse(decodeText(body));
  } catch {
    throw invalid('the body is not valid JSON');
  }
}

function invalid(message: string): OperationError {
  return new OperationError('invalid', message);
}
