import { expect, test } from 'vitest';
import { flavourOf, readTag } from './tag-shape.ts';

// biome-ignore format: a table
const flavours = {
  '': '1.2.3 latest v2-rc1 main-abc1234 sha-abc1234 1a77c3d 4815162 main-c0de-98 pr-123 feature-debug-1a77c3d dev 3.12.0-1 v2.4.0-12-gbbbb222 1.0.0-dev.5 2.0.0.Final 4.0.9.2332-ls250 RELEASE.2024-09-13T20-26-02Z b4567 version-1.2.3 3.10-master-999',
  fpm: '8.2.1-fpm 8.6.0beta1-fpm fpm',
  'fpm-alpine': '8.3-fpm-alpine3.20 8.3-fpm-alpine fpm-alpine3.21',
  jre: '21.0.7_6-jre 8u452-b09-jre 21-jre 9.0.1-jre17 jre-21.0.7',
  debian: '7.2.4-debian-12-r5 7.2-debian-11',
  alpine: 'stable-alpine alpine alpine3.20 3.6.0-rc1-alpine main-abc1234-alpine alpine-1.2.3',
  dev: '3.12.1-dev latest-dev 3.12.1-r0-dev',
  arm64: '1.2.3-arm64 arm64-1.2.3',
  git: '20.10.13-git',
  k3s: 'v1.30.2-k3s1',
  ee: '16.11.1-ee.0 ee-8.1.2.4',
  fips: 'RELEASE.2024-09-13T20-26-02Z.fips',
};

test.each(Object.entries(flavours))('the flavour is "%s" in %s', (flavour, tags) => {
  for (const tag of tags.split(' ')) expect([tag, flavourOf(tag)]).toEqual([tag, flavour]);
});

test.each([
  ['jdk-21.0.7_6-alpine3.20', { prefix: 'jdk-', numbers: ['21', '0', '7'], flavour: 'alpine3.20' }],
  ['8u452-b09-jre', { numbers: ['8', '0', '452'], prerelease: '', revisions: [{ kind: 'b', value: '09' }] }],
  ['3.0.0-beta-2-jdk21', { prerelease: 'beta-2', flavour: 'jdk21' }],
  ['v2.4.0-12-gbbbb222', { revisions: [{ kind: 'distance', value: '12' }], commit: 'gbbbb222' }],
  ['main-1a77c3d-1700000000', { prefix: 'main-*-', numbers: ['1700000000'] }],
  ['1.4.2.1a77c3d', { numbers: ['1', '4', '2'], commit: '1a77c3d' }],
  ['1.4.20240131', { numbers: ['1', '4', '20240131'], suffix: '' }],
])('reads the parts of %s', (tag, parts) => {
  expect(readTag(tag)).toMatchObject(parts);
});

test.each(['latest', 'stable-alpine3.20', 'sha-1234567', '123abcd', 'pr-123', 'php8.3-fpm'])(
  '%s has no version',
  (tag) => expect(readTag(tag)).toBeUndefined(),
);
