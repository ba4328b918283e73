import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { manualPages as pages } from '../support/manual.ts';

const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/^ *```[\s\S]*?^ *```/gm, '');

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  (proseOf(page).match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

function brokenLinks(page: string, text: string) {
  const links = text.replace(/`[^`\n]*`/g, '').match(/(?<=\]\()(?!\w+:)[^)\s]+/g) ?? [];
  return links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
}

test('a missing file or heading is found', () => {
  const text = '[a](rollout.md#stages) [b](rollout.md#none) [c](none.md) [`d`](#none) [e](https://example.com/x)';
  expect(brokenLinks('docs/rollouts/gates.md', text)).toEqual(['rollout.md#none', 'none.md', '#none']);
});

test('every relative link in the manual resolves', () => {
  expect(pages.flatMap((page) => brokenLinks(page, proseOf(page)).map((link) => `${page}: ${link}`))).toEqual([]);
});
