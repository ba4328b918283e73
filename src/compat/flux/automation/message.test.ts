import { expect, test } from 'vitest';
import { findMarkers } from '../markers.ts';
import { commitMessage, templateWarnings } from './message.ts';

const ref = { name: 'shop/api', tag: '2' };
const markersOf = (name: string) =>
  findMarkers(
    `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: ${name}, namespace: prod}\nimage: shop/api:1 # {"$imagepolicy": "shop:api"}\n`,
  ).markers;
const changes = ['web', 'api'].flatMap((name) =>
  markersOf(name).map((marker) => ({ file: `apps/${name}.yaml`, marker, ref })),
);
const filled = (messageTemplate?: string) =>
  commitMessage(
    { namespace: 'shop', name: 'images' },
    { messageTemplate, messageTemplateValues: { env: 'prod' } },
    changes,
  );

test.each([
  [undefined, 'Update from image update automation'],
  ['{{ .AutomationObject }} {{ .AutomationObject.Name }} {{ .Values.env }}', 'shop/images images prod'],
  [
    '{{ range .Changed.Changes }}{{ .OldValue }}>{{ .NewValue }} {{ .Setter }} {{ . }}{{ end }}',
    'shop/api:1>shop/api:2 shop:api {shop/api:1 shop/api:2 shop:api}',
  ],
  ['{{ range $file, $_ := .Changed.FileChanges }}{{ base $file }};{{ end }}', 'api.yaml;web.yaml;'],
  [
    '{{ range $o, $c := .Changed.Objects }}{{ $o.Kind | lower }}/{{ $o.Name }}={{ len $c }} {{ end }}',
    'deployment/api=1 deployment/web=1 ',
  ],
  [
    '{{ $gap := "" }}{{ range .Changed.Objects }}{{ range . }}{{ print $gap .NewValue }}{{ $gap = ", " }}{{ end }}{{ end }}',
    'shop/api:2, shop/api:2',
  ],
  [
    '{{ range .Updated.Images }}{{ . }} {{ .Name }} {{ .Identifier }} {{ .Policy }}{{ end }}',
    'shop/api:2 index.docker.io/shop/api:2 2 shop/api',
  ],
  ['{{ (index .Changed.Changes 0).NewValue | splitList ":" | last }} {{ (split ":" "a:b")._1 }}', '2 b'],
  [
    '{{ $seen := dict }}{{ range .Changed.Changes }}{{ $_ := set $seen .NewValue 1 }}{{ end }}{{ keys $seen | join "," }}',
    'shop/api:2',
  ],
  ['{{ list "b" "a" "b" | uniq | sortAlpha }} {{ default "none" .Values.team }} {{ trunc -2 "abc" }}', '[a b] none bc'],
  [
    '{{ regexReplaceAll "^.*/(.*):.*$" "r/api:1" "$1" }} {{ regexReplaceAll "x*" "axb" "-" }} {{ regexFind "[0-9]+" "v12" }}',
    'api -a-b- 12',
  ],
  ['{{ without (list "a" "b" "") "" "a" }} {{ replace "a" "b" "aca" }} {{ contains "c" "aca" }}', '[b] bcb true'],
  ['{{ toJson .Changed.Changes }}', '[{"OldValue":"shop/api:1","NewValue":"shop/api:2","Setter":"shop:api"}]'],
])('fills %j', (template, text) => {
  expect(filled(template)).toBe(text);
});

test.each([
  ['{{ .Changed.Change }}', /no field \.Change at that place\. Did you mean Changes/],
  ['{{ env "HOME" }}', /"env" is not supported/],
  ['{{ lower .Changed.Changes }}', /takes a text/],
  ['{{ regexFind "(" "a" }}', /not a usable pattern/],
  ['{{ repeat 1000000000 "ab" }}', /64 KiB/],
  ['{{ $d := dict }}{{ set $d "self" $d }}', /nested too deeply/],
  [`{{ $l := list 1 }}${'{{ $l = list $l $l $l $l }}'.repeat(18)}{{ $l }}`, /64 KiB/],
  [`{{ $l := list 1 }}${'{{ $l = concat $l $l }}'.repeat(40)}`, /8 MiB/],
  ['{{ regexFindAll "(a*)*b|a" (repeat 1500 "a") -1 }}', /too many steps/],
  [`{{ $l := splitList "," (repeat 60000 ",") }}${'{{ $_ := without $l "a" }}'.repeat(4)}`, /too many steps/],
  ['{{ $a := repeat 15000 "a" }}{{ contains (print $a "b" $a) (repeat 60000 "a") }}', /too many steps/],
  ['{{ printf "%.0s" (list (splitList "," (repeat 60000 ","))) }}', /cannot fill/],
  [`{{ $l := list (splitList "," (repeat 60000 ",")) }}{{ print ${'$l '.repeat(4000)}}}`, /64 KiB/],
  [`{{ $l := list (splitList "," (repeat 60000 ",")) }}{{ printf (repeat 4000 "%v") ${'$l '.repeat(4000)}}}`, /64 KiB/],
  [
    `{{ $d := dict }}{{ $_ := set $d "a" $d }}{{ range splitList "" (repeat 9000 "a") }}{{ $_ := $d${'.a'.repeat(7000)} }}{{ end }}`,
    /too many steps/,
  ],
  [
    '{{ $d := dict (repeat 60000 "a") 1 (repeat 60001 "a") 2 }}{{ range splitList "" (repeat 9000 "a") }}{{ range $d }}{{ break }}{{ end }}{{ end }}',
    /8 MiB/,
  ],
])('refuses template %#', (template, cause) => {
  expect(() => filled(template)).toThrow(cause);
});

test('reads the unwanted values of `without` once', () => {
  expect(filled(`{{ len (without (splitList "," (repeat 60000 ",")) ${'"" '.repeat(1000)}) }}`)).toBe('0');
});

test('an unknown function is named before there is a change, and a template that needs one is not', () => {
  expect(templateWarnings('{{ range .Changed.Changes }}{{ semver .NewValue }}{{ end }}')).toMatchObject([
    { cause: expect.stringContaining('"semver" is not supported') },
  ]);
  expect([templateWarnings('{{ index .Changed.Changes 0 }}'), templateWarnings()]).toEqual([[], []]);
});
