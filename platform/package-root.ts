import { createRequire } from 'node:module';
import { dirname } from 'node:path';

interface Manifest {
  description: string;
  version: string;
}

/** The folder with `package.json`, from source and from compiled code alike. */
export function packageRoot(): string {
  return dirname(createRequire(import.meta.url).resolve('lazaret/package.json'));
}

export function packageManifest(): Manifest {
  return createRequire(import.meta.url)('lazaret/package.json') as Manifest;
}
