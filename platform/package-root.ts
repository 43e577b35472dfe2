import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** The folder with `package.json`, from source and from compiled code alike. */
export function packageRoot(): string {
  return dirname(createRequire(import.meta.url).resolve('lazaret/package.json'));
}
