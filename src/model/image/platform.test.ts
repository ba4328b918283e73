import { expect, test } from 'vitest';
import { lacksBuildFor } from './content.ts';
import { buildsFor, parsePlatform } from './platform.ts';

const [ws2019, ws2022, annual, ws2025] = [17_763, 20_348, 25_398, 26_100].map(
  (build) => `windows/amd64:10.0.${build}.1`,
);
const windows = [ws2019, ws2022, ws2025];

test.each([
  ['linux/x86_64', '', ['linux/386', 'linux/amd64/v1'], ['linux/amd64/v1']],
  ['linux/amd64', '', ['linux/amd64/v3', 'linux/386'], ['linux/386']],
  ['linux/aarch64', '', ['linux/arm/v6', 'linux/arm/v7'], ['linux/arm/v7']],
  ['linux/arm64', '', ['linux/arm64/v9', 'linux/arm64/v8.0'], ['linux/arm64/v8.0']],
  ['linux/arm64', 'cri-o://1.33.0', ['linux/arm/v7'], []],
  ['linux/arm', '', ['linux/arm/v5', 'linux/arm/v6', 'linux/arm64'], ['linux/arm/v6']],
  ['linux/amd64', '', ['windows/amd64', 'linux/arm64/v8', 'linux/constructor'], []],
  [ws2019, '', windows, [ws2019]],
  [ws2022, '', windows, [ws2022]],
  [ws2022, '', [ws2019, ws2025, 'windows/386'], []],
  [ws2022, '', [ws2019, 'windows/amd64'], ['windows/amd64']],
  [annual, '', windows, [ws2022]],
  [ws2025, 'containerd://2.2.0', windows, [ws2025]],
  [ws2025, 'containerd://2.2.0', [ws2019, 'windows/amd64', ws2022], [ws2022]],
  [ws2025, 'containerd://1.7.28', windows, [ws2022, ws2025]],
  ['windows/amd64', 'containerd://2.2.0', windows, windows],
])('a %s node with %j takes, of %j, %j', (node, runtime, index, taken) => {
  const builds = index.map((text) => ({ text, platform: parsePlatform(text) }));
  expect(buildsFor({ ...parsePlatform(node), runtime }, builds).map(({ text }) => text)).toEqual(taken);
});

test.each([
  ['linux/amd64', 'linux/amd64/v3', { alone: false, inIndex: true }],
  ['linux/amd64/v2', 'linux/amd64/v3', { alone: true, inIndex: true }],
  ['linux/amd64', 'linux/arm64', { alone: true, inIndex: true }],
  [ws2022, ws2019, { alone: true, inIndex: true }],
  [ws2025, ws2022, { alone: false, inIndex: false }],
])('whether a %s node lacks a build in a %s image: %j', (node, image, expected) => {
  const builds = [{ platform: parsePlatform(image), manifest: 'manifest' }];
  const lacks = (digest: string) => lacksBuildFor(parsePlatform(node), { digest, builds });
  expect({ alone: lacks('manifest'), inIndex: lacks('index') }).toEqual(expected);
});
