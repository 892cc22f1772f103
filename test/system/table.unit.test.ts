import { expect, test } from 'vitest';
import { renderTable } from '../../src/system/table.ts';

test('a column is cut by the cells that it takes, and a wide character takes two', () => {
  const draw = (text) => renderTable([text], [{ title: 'about', cell: (cell) => cell, maxWidth: 9 }]);
  expect(draw('支付回调失败')).toBe('about\n支付回调…');
  expect(draw('支付回调')).toBe('about\n支付回调');
});

test('a cut leaves no half of an emoji, and the next column in its place', () => {
  for (let maxWidth = 5; maxWidth < 16; maxWidth++) {
    const columns = [
      { title: 'name', cell: (cell) => cell, maxWidth },
      { title: 'end', cell: () => 'end' },
    ];
    const [, row] = renderTable(['ab🚀👨‍👩‍👧🚀🚀❤️ and more words'], columns).split('\n');
    expect([row.isWellFormed(), row]).toEqual([true, expect.stringMatching(/… +end$/)]);
  }
});
