import { expect, test } from 'vitest';
import { buildProgram } from '../program.ts';
import { flagIn, suggest } from './suggest.ts';

const program = await buildProgram();

function after(line: string) {
  const words = line.split(' ');
  const suggestion = suggest(program, words.slice(0, -1), words.at(-1));
  return suggestion.kind === 'words' ? suggestion.words.map(({ word }) => word) : suggestion.kind;
}

test.each([
  ['', expect.arrayContaining(['check', 'rollout'])],
  ['rollout --', expect.arrayContaining(['--dry-run', '--no-wait', '--help'])],
  ['check -o ', expect.arrayContaining(['json'])],
  ['check -n ', 'namespaces'],
  ['rollout ', 'targets'],
  ['rollout -n shop --dry-run ', 'targets'],
  ['-n shop rollout ', 'targets'],
  ['rollout deploy/api ', []],
  ['rollout --timeout ', []],
  ['rollout -f ', 'files'],
  ['import a.yaml ', 'files'],
  ['status ', 'rollouts'],
])('after "%s"', (line, expected) => {
  expect(after(line)).toEqual(expected);
});

test.each([[['-n', 'shop']], [['--namespace=shop']], [['--namespace', '=', 'shop']], [['-n', 'old', '-n', 'shop']]])(
  '%j selects a namespace',
  (words) => {
    expect(flagIn(['check', ...words], '-n', '--namespace')).toBe('shop');
  },
);
