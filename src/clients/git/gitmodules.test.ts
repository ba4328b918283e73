import { expect, test } from 'vitest';
import { absoluteSubmoduleUrl, parseGitmodules } from './gitmodules.ts';

test('reads .gitmodules as git writes it, and as people edit it', () => {
  const text = [
    '[submodule "a"]\r\n\tpath = vendor/a/\r\n\turl = ../a.git # shared\r',
    '[Submodule "b"]\n  URL="https://git.example.com/b#1.git"\n  path = "with space"',
    '[other]\npath = c\nurl = ../c.git',
    '[submodule "no url"]\npath = d\n[submodule "root"]\npath = /\nurl = ../e.git',
  ].join('\n');
  expect(Object.fromEntries(parseGitmodules(text))).toEqual({
    'vendor/a': '../a.git',
    'with space': 'https://git.example.com/b#1.git',
  });
});

test.each([
  ['../base.git', 'https://git.example.com/shop/deploy.git', 'https://git.example.com/shop/base.git'],
  ['../../lib/base', 'ssh://git@git.example.com:2222/shop/deploy/', 'ssh://git@git.example.com:2222/lib/base'],
  ['../../lib/base.git', 'git@git.example.com:shop/deploy.git', 'git@git.example.com:lib/base.git'],
  ['../base.git', 'git.example.com:/srv/deploy.git', 'git.example.com:/srv/base.git'],
  ['./base', '/srv/deploy', '/srv/deploy/base'],
  [
    '../../../other.example.com/x',
    'https://git.example.com/shop/deploy',
    'https://git.example.com/other.example.com/x',
  ],
  ['git@other.example.com:base.git', 'https://git.example.com/shop/deploy', 'git@other.example.com:base.git'],
])('finds %s from %s', (url, superproject, absolute) => {
  expect(absoluteSubmoduleUrl(url, superproject)).toBe(absolute);
});
