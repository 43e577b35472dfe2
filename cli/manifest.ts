import { createRequire } from 'node:module';

export const manifest = createRequire(import.meta.url)('lazaret/package.json') as {
  description: string;
  version: string;
};
