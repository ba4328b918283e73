import { expect, test } from 'vitest';
import { findMarkers, isMarkableFile, setMarkers, valueFor } from './markers.ts';

/** `@` stands for a marker of policy shop:api, and `@tag` for one of its tag. */
const marked = (text: string) =>
  text.replace(/# @(\w*)/g, (_whole, part) => `# {"$imagepolicy": "shop:api${part && `:${part}`}"}`);

function updated(text: string, ref = { name: 'r.example/api', tag: '1.10' }) {
  const changes = findMarkers(text).markers.map((marker) => ({ marker, value: valueFor(marker, ref) }));
  return setMarkers(text, changes);
}

test.each([
  ['a whole reference', 'image: old:1 # @\n', 'image: r.example/api:1.10 # @\n'],
  ['a name', 'newName: old # @name\n', 'newName: r.example/api # @name\n'],
  ['a tag that looks like a number', 'tag: v1 # @tag\n', 'tag: "1.10" # @tag\n'],
  ['a number', 'tag: 1.9 # @tag\n', 'tag: "1.10" # @tag\n'],
  ['a digest that is not reflected', 'digest: "sha256:a" # @digest\n', 'digest: "" # @digest\n'],
  ['single quotes', "tag: 'a' # @tag\n", "tag: '1.10' # @tag\n"],
  ['an item of a list', 'images:\n- a # @\n- b\n', 'images:\n- r.example/api:1.10 # @\n- b\n'],
  ['an item under its marker', 'images:\n- b\n# @\n- a\n', 'images:\n- b\n# @\n- r.example/api:1.10\n'],
  ['a value under its marker', 'tag:\n  # @tag\n  a\n', 'tag:\n  # @tag\n  "1.10"\n'],
  ['an item in brackets', 'tags: [\n  a, # @tag\n  b]\n', 'tags: [\n  "1.10", # @tag\n  b]\n'],
  ['an anchor', 'a: &t x # @tag\nb: *t\n', 'a: &t "1.10" # @tag\nb: *t\n'],
  [
    'a later document, with its spacing and CRLF',
    '---\r\na:   1\r\n\r\n---\r\nb:\r\n     tag: x    # @tag\r\n',
    '---\r\na:   1\r\n\r\n---\r\nb:\r\n     tag: "1.10"    # @tag\r\n',
  ],
])('sets %s', (_what, before, after) => {
  expect(updated(marked(before))).toBe(marked(after));
  expect(findMarkers(marked(before)).skipped).toEqual([]);
});

test('tells where a marker is', () => {
  const text = marked(
    'a: b\n---\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: app\n    image: 1.10 # @\n',
  );
  expect(findMarkers(text).markers).toEqual([
    {
      ...{ setter: 'shop:api', namespace: 'shop', policy: 'api', value: '1.10', line: 8, document: 1 },
      path: ['spec', 'containers', 0, 'image'],
      object: { apiVersion: '', kind: 'Pod', namespace: '', name: 'web' },
      container: 'app',
    },
  ]);
});

test.each([
  ['a Helm template', 'a: 1\n{{- if .x }}\nimage: a # @\n{{- end }}\n', 3, /cannot be read as Kubernetes YAML/],
  ['a JSON patch', '- op: replace\n  value: a # @\n', 2, /a document is not a map/],
  ['a patch in a block', 'patch: |\n  image: a # @\n', 2, /inside a block of text/],
  ['a List', 'kind: List\nitems:\n- image: a # @\n', 3, /it is a List/],
  ['another comment above it', 'images:\n# Ours\n# @\n- a\n', 3, /does not follow a value/],
  ['a key that is given again', 'image: a # @\nimage: b\n', 1, /does not follow a value/],
  ['a line of its own', '# @\nimage: a\n', 1, /does not follow a value/],
  ['a map', 'image: {tag: a} # @tag\n', 1, /does not follow a value/],
  ['more words', 'image: a # @ keep\n', 1, /not JSON/],
  ['single quotes', "image: a # {'$imagepolicy': 'shop:api'}\n", 1, /not JSON/],
  ['another suffix', 'image: a # @version\n', 1, /not NAMESPACE:POLICY/],
  ['no namespace', 'image: a # {"$imagepolicy": "api"}\n', 1, /not NAMESPACE:POLICY/],
])('passes over a marker with %s, and says so', (_what, text, line, why) => {
  expect(findMarkers(marked(text))).toEqual({ markers: [], skipped: [{ line, why: expect.stringMatching(why) }] });
});

test('a line that is commented out is no marker, and no fault', () => {
  expect(findMarkers(marked('a: b\n# image: a # @\n'))).toEqual({ markers: [], skipped: [] });
});

test('reads the files that Flux reads', () => {
  const files = ['a.yaml', 'x/a.yml', 'x/Kustomization', 'a.json', 'a.YAML', 'MyKustomization'];
  expect(files.filter(isMarkableFile)).toEqual(files.slice(0, 3));
});
