import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as library from '../../client/index.js';
import { configJsonSchema } from '../../config/schema.js';
import '../../nvsentinel/metrics/instruments.js';
import { packageRoot } from '../../platform/package-root.js';
import { registry } from '../../platform/telemetry/metrics.js';
import { exportProcessMetrics } from '../../platform/telemetry/process-metrics.js';
import { allCommands } from '../support/commands.js';
import { libraryTypes } from './library-types.js';

type Members = Record<string, string[]>;

interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

const released: Record<'commands' | 'metrics' | 'types', Members> & Record<'configKeys' | 'exports', string[]> = parse(
  readFileSync(new URL('surface.yaml', import.meta.url), 'utf8'),
);

const lines = (members: Members) =>
  Object.entries(members).flatMap(([name, parts]) => [name, ...parts.map((part) => `${name} ${part}`)]);

function missing(promised: string[], offered: string[]) {
  expect(promised).not.toEqual([]);
  return promised.filter((name) => !offered.includes(name));
}

function keysIn(schema: Schema, path = ''): string[] {
  const { properties = {}, additionalProperties, items, anyOf = [], oneOf = [], allOf = [] } = schema;
  return [
    ...Object.entries(properties).flatMap(([name, part]) => {
      const key = path ? `${path}.${name}` : name;
      return [key, ...keysIn(part, key)];
    }),
    ...(items ? keysIn(items, `${path}[]`) : []),
    ...(typeof additionalProperties === 'object' ? keysIn(additionalProperties, `${path}.*`) : []),
    ...[...anyOf, ...oneOf, ...allOf].flatMap((form) => keysIn(form, path)),
  ];
}

test('every released command and flag is still there', async () => {
  const nameOf = (command: Command): string => (command.parent ? `${nameOf(command.parent)} ` : '') + command.name();
  const flagsOf = ({ options }: Command) => options.flatMap(({ short, long }) => [short ?? [], long ?? []].flat());
  const offered = Object.fromEntries((await allCommands()).map((command) => [nameOf(command), flagsOf(command)]));
  expect(missing(lines(released.commands), lines(offered))).toEqual([]);
});

test('every released config key is still there', () => {
  expect(missing(released.configKeys, keysIn(configJsonSchema()))).toEqual([]);
});

test('every released metric and label is still there', () => {
  exportProcessMetrics('0.0.0', 'all');
  const metrics = registry.getMetricsAsArray() as unknown as { name: string; labelNames: string[] }[];
  const offered = Object.fromEntries(metrics.map(({ name, labelNames }) => [name, labelNames]));
  expect(missing(lines(released.metrics), lines(offered))).toEqual([]);
});

test('every released export of the library is still there', () => {
  expect(missing(released.exports, Object.keys(library))).toEqual([]);
});

test('every released type of the library still has its methods and fields', () => {
  expect(missing(lines(released.types), lines(libraryTypes(packageRoot())))).toEqual([]);
});
