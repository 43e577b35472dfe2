import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

// `npm run fixtures` records these. Once a version is released, its folder never changes.
const FIXTURES = 'test/fixtures';

export const RELEASES = readdirSync(FIXTURES).filter((name) => /^v\d+$/.test(name));

export function fixturesOf(release: string) {
  return {
    read: (file: string) => readFileSync(join(FIXTURES, release, file), 'utf8'),
    namesIn: (folder: string) => readdirSync(join(FIXTURES, release, folder)).map((file) => basename(file, '.json')),
  };
}
