import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../config/load.js';
import { saved } from './config/support.js';
import { CONFIG_SNIPPETS, DOCS, PAGES } from './support/snippets.js';

const read = (page: string) => readFileSync(page, 'utf8');
const prose = (page: string) => read(page).replace(/^ *```[^]*?^ *```/gm, '');

function anchorsOf(page: string) {
  const titles = prose(page).match(/^#+ .*/gm) ?? [];
  return titles.map((title) =>
    title
      .replace(/^#+ /, '')
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

describe('every config in the docs loads, with no slip', () => {
  test.for(CONFIG_SNIPPETS)('$page, $index', ({ text }) => {
    expect(loadConfig(saved(text), {}).warnings).toEqual([]);
  });
});

test('every link leads to a file, and to a heading that it has', () => {
  const broken = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  expect(DOCS.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});
