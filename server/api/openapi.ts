import { z } from 'zod';
import { STATUS_OF } from '../../client/errors.js';
import { API_ROOT, OPERATIONS } from '../../client/operations/index.js';
import type { Operation } from '../../client/operations/operation.js';
import { inputSchemaOf, type JsonSchema } from './input.js';

const failure = z
  .object({ code: z.enum(Object.keys(STATUS_OF)), error: z.string().describe('For people.') })
  .meta({ id: 'Error' });

/** OpenAPI 3.1, from the schemas that check the requests. */
export function openApiDocument(version: string): object {
  const schemas: Record<string, unknown> = {};
  /** Schemas that have an `id` move to the components. */
  const described = (output: z.ZodType): object => {
    // As an input, an object is open to the fields that a later release adds.
    const local = JSON.stringify(z.toJSONSchema(z.object({ output }), { io: 'input' }));
    const { $defs, properties } = JSON.parse(local.replaceAll('#/$defs/', '#/components/schemas/')) as JsonSchema;
    Object.assign(schemas, $defs);
    return asJson(properties?.output);
  };
  const paths: Record<string, Record<string, object>> = {};
  for (const [operationId, operation] of OPERATIONS) {
    const { summary, role, adminTo, output } = operation;
    (paths[API_ROOT + operation.path] ??= {})[operation.method.toLowerCase()] = {
      operationId,
      summary,
      description: `Needs the role ${role}${adminTo ? `, and admin to ${adminTo.what}` : ''}.`,
      'x-role': role,
      ...requestOf(operation),
      responses: {
        200: { description: 'Done.', content: described(output) },
        default: { description: 'Refused or failed.', content: described(failure) },
      },
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Lazaret', version },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}

function requestOf(operation: Operation): object {
  const { properties, required = [], ...rest } = inputSchemaOf(operation);
  const isInPath = (name: string): boolean => operation.path.includes(`{${name}}`);
  const isInBody = (name: string): boolean => operation.method === 'POST' && !isInPath(name);
  const fields = Object.entries(properties);
  const parameters = fields
    .filter(([name]) => !isInBody(name))
    .map(([name, { description, ...schema }]) => {
      return { name, in: isInPath(name) ? 'path' : 'query', required: required.includes(name), description, schema };
    });
  if (operation.method === 'GET') return { parameters };
  const body = {
    ...rest,
    properties: Object.fromEntries(fields.filter(([name]) => isInBody(name))),
    required: required.filter(isInBody),
  };
  return { parameters, requestBody: { required: body.required.length > 0, content: asJson(body) } };
}

function asJson(schema: unknown): object {
  return { 'application/json': { schema } };
}
