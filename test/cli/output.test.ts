import { expect, test } from 'vitest';
import { render } from '../../cli/output.js';

test('columns are aligned by what a terminal shows', () => {
  const rows = ['plain', '故障', 'e\u0301', '🔥'].map((cell) => [cell, '|']);
  expect(render(rows).split('\n')).toEqual(['plain  |', '故障   |', 'e\u0301      |', '🔥     |']);
});
