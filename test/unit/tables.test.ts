import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { manualPages } from '../support/manual.ts';

/** About a line of prose. What is longer reads better as a list, or below the table. */
const longestCell = 120;

const asShown = (cell: string) => cell.replace(/\]\([^)]*\)|[[`]/g, '').trim();

function longCells(page: string): string[] {
  const rows = page.replace(/^ *```[\s\S]*?^ *```/gm, '').match(/^ *\|(?![ :|-]+$).*/gm) ?? [];
  return rows.flatMap((row) => row.split(/(?<!\\)\|/).map(asShown)).filter(({ length }) => length > longestCell);
}

test('a cell that is a paragraph is found, and neither padding nor the target of a link counts', () => {
  const paragraph = 'It goes on. '.repeat(11).trim();
  expect(
    longCells(`| a${' '.repeat(200)}| [b](${'c'.repeat(200)}) |\n| ${'-'.repeat(200)} | - |\n| d | ${paragraph} |`),
  ).toEqual([paragraph]);
});

test('no cell in the manual is a paragraph', () => {
  // A generated row is a field's or a flag's own description.
  const written = manualPages.filter((page) => !/reference\/(api|cli)\.md$/.test(page));
  expect(written.flatMap((page) => longCells(readFileSync(page, 'utf8')).map((cell) => `${page}: ${cell}`))).toEqual(
    [],
  );
});
