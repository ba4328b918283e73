import { expect, test } from 'vitest';
import { findMarkers } from '../markers.ts';
import { editedAmong } from './edited-markers.ts';
import { markedImages } from './marked-images.ts';

const marker = ' # {"$imagepolicy": "shop:api:tag"}';
const release = (name: string, tag: string) => `kind: HelmRelease\nmetadata: {name: ${name}}\ntag: ${tag}\n`;
const file = (api: string, worker: string, web: string) =>
  [release('api', api + marker), release('worker', worker + marker), release('web', web)].join('---\n');

const images = markedImages(new Map([['all.yaml', findMarkers(file('v1', 'v1', 'v1'))]]), {
  namespace: 'shop',
  selected: new Map([['api', { name: 'r.example/api', tag: 'v1' }]]),
});

test.each([
  ['the first marked value', 'all.yaml', file('v2', 'v1', 'v1'), 'api'],
  ['a later one', 'all.yaml', file('v1', 'v2', 'v1'), 'worker'],
  ['an unmarked value that looks the same', 'all.yaml', file('v1', 'v1', 'v2'), undefined],
  ['a value that has been marked since the plan', 'all.yaml', file('v2', 'v1', 'v1').replace(marker, ''), 'api'],
  ['another file', 'other.yaml', file('v2', 'v2', 'v2'), undefined],
])('an edit of %s', (_what, path, content, name) => {
  const plan = { edits: [{ where: `${path} tag`, from: 'v1', to: 'v2' }], files: [{ path, content }] };
  expect(editedAmong(images, plan)?.markers[0].object.name).toBe(name);
});

test('a file of that name in another repository does not count', () => {
  const plan = { edits: [{ where: 'all.yaml tag', from: 'v7' }], files: [{ path: 'all.yaml', content: 'tag: v8' }] };
  expect(editedAmong(images, plan)).toBeUndefined();
});
