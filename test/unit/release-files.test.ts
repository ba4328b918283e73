import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { writeArchive } from '../../scripts/executable/archive.ts';
import { notices, platforms } from '../../scripts/executable/platforms.ts';
import { describeRelease } from '../../scripts/executable/release.ts';
import { version } from '../../src/base/version.ts';
import { folderOf } from '../support/files.ts';

const homepage = 'https://git.example.com/acme/landfall';

test("krew's manifest names each archive, its checksum and the executable in it", async () => {
  using folder = folderOf({ landfall: 'program', 'landfall.exe': 'program', LICENSE: 'ours', [notices]: 'theirs' });
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: folder.root, encoding: 'utf8' });
  for (const platform of platforms.slice(1)) await writeArchive(folder.root, platform);
  expect(() => describeRelease(folder.root, homepage)).toThrow('lacks landfall-linux-amd64.tar.gz');
  await writeArchive(folder.root, platforms[0]);
  describeRelease(folder.root, homepage);

  expect(run('sha256sum', '--check', 'checksums.txt')).toContain('krew-landfall.yaml: OK');
  const { spec } = parse(folder.read('krew-landfall.yaml'));
  expect(spec.platforms.map(({ selector }) => selector.matchLabels)).toEqual(platforms);
  for (const { uri, sha256, bin } of spec.platforms) {
    const archive = uri.replace(`${homepage}/releases/download/v${version}/`, '');
    expect(run('sha256sum', archive)).toContain(sha256);
    expect(run('tar', '-tvzf', archive)).toMatch(new RegExp(`^-rwxr-xr-x .* ${bin}\n.* LICENSE\n.* ${notices}\n$`));
  }
});

test('the lock file has the build tools for each platform of a release', () => {
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  for (const tool of ['esbuild', 'typescript']) {
    const builds = Object.keys(packages[`node_modules/${tool}`].optionalDependencies).filter(
      (name) => packages[`node_modules/${name}`],
    );
    for (const { os, arch } of platforms)
      expect(builds.join()).toContain(`${os.replace('windows', 'win32')}-${arch.replace('amd64', 'x64')}`);
  }
});
