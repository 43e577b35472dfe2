const MAX_GLOBS = 200;
const MAX_LENGTH = 2000;

/** The globs that match the same namespaces as a regular expression, or undefined if it is too rich for that. */
export function globsFor(pattern: string): string[] | undefined {
  if (pattern.trim() === '') return [];
  if (pattern.length > MAX_LENGTH) return undefined;
  const tokens: string[] = pattern.trim().match(/\(\?:|\.[*+]|\\-|[^]/g) ?? [];
  const texts = alternatives(tokens);
  if (!texts || tokens.length > 0) return undefined;
  // Without an anchor it matches anywhere in the name.
  const globs = texts.map((text) => `*${text}*`.replace(/^\*\^+|\$+\*$/g, '').replace(/\*+/g, '*'));
  return globs.some((glob) => /[$^]/.test(glob)) ? undefined : [...new Set(globs.filter(Boolean))];
}

function alternatives(tokens: string[]): string[] | undefined {
  const finished: string[] = [];
  let texts = [''];
  while (tokens.length > 0 && tokens[0] !== ')') {
    const token = tokens.shift() ?? '';
    if (token === '|') {
      finished.push(...texts);
      texts = [''];
      continue;
    }
    const choices = choicesFor(token, tokens);
    if (!choices || (tokens[0] === '?' && '^$'.includes(token))) return undefined;
    // After a repetition, a question mark only makes it lazy.
    if (tokens[0] === '?' && tokens.shift() && token !== '.+') choices.push('');
    if (finished.length + texts.length * choices.length > MAX_GLOBS) return undefined;
    texts = texts.flatMap((text) => choices.map((choice) => text + choice));
  }
  return [...finished, ...texts];
}

function choicesFor(token: string, rest: string[]): string[] | undefined {
  if (token.startsWith('(')) {
    const inner = alternatives(rest);
    return rest.shift() === ')' ? inner : undefined;
  }
  const glob =
    { '.*': '*', '.+': '?*', '.': '?', '\\-': '-' }[token] ?? (/[a-z0-9$^-]/.test(token) ? token : undefined);
  return glob === undefined ? undefined : [glob];
}
