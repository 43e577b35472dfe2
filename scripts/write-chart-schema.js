// Brings the part `config` of the chart's values schema up to date with the config's own.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { chartConfigSchema } from '../dist/config/chart-schema.js';

const filepath = 'deploy/helm/lazaret/values.schema.json';
const schema = JSON.parse(readFileSync(filepath, 'utf8'));
schema.properties.config = { $comment: 'Made by npm run chart-schema.', ...chartConfigSchema() };
writeFileSync(filepath, await format(JSON.stringify(schema), { ...(await resolveConfig(filepath)), filepath }));
