import { readdirSync, readFileSync } from 'node:fs';

export const DOCS = readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
export const PAGES = ['README.md', 'CHANGELOG.md', ...DOCS];

/** YAML that is no config of ours says what it is, as in "```yaml kubernetes". */
export const CONFIG_SNIPPETS = PAGES.flatMap((page) => {
  const blocks = readFileSync(page, 'utf8').matchAll(/^ *```yaml\n([^]*?)^ *```/gm);
  return [...blocks].map(([, text = ''], index) => ({ page, index, text }));
});
