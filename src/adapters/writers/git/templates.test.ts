import { expect, test } from 'vitest';
import { branchFrom, messageFrom } from './templates.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const facts = {
  subject: { namespace: 'shop', name: 'front' },
  changes: [
    { name: 'api', from: 'registry.example.com/shop/api:1', to: 'registry.example.com/shop/api:2' },
    { name: 'web', from: 'shop/web:5', to: `shop/web:6@${digest}` },
    { name: 'db', from: 'shop/db:8', to: 'shop/db:8' },
  ],
};

test.each([
  ['{{ .AppNamespace }}/{{.AppName}}', 'shop/front'],
  [
    '{{ range .AppChanges -}}\n {{ .Image }} {{ .OldTag }}>{{ .NewTag }};\n{{- end }}',
    `shop/api 1>2;shop/web 5>${digest};`,
  ],
  [
    '{{ range $i, $e := .Images }}{{ if $i }}, {{ end }}{{ $e.Alias }}:{{ .Tag }}@{{ $.AppName }}{{ end }}',
    'api:2@front, web:6@front',
  ],
  ['{{ if eq (len .Images) 1 }}one{{ else if gt (len .Images) 1 }}many{{ else }}none{{ end }}', 'many'],
  ['{{ with index .Images 1 }}{{ .NewTag | printf "%.10s" }} {{ slice .Name 5 }}{{ end }}', 'sha256:aaa web'],
  ['{{ $s := "" }}{{ range .Images }}{{ $s }}{{ .Alias }}{{ $s = "+" }}{{ end }}', 'api+web'],
  ['{{ range .Images }}{{ if .Alias }}{{ .Alias }}{{ break }}{{ end }}!{{ end }}', 'api'],
  ['{{ range .Images }}{{ .Alias }}{{ continue }}!{{ end }}', 'apiweb'],
  ['{{ (index .Images 1).Alias }} {{ and false (index .Images 9) }}', 'web false'],
  ['{{/* note */}}{{ range .Images }}{{ or (index .Labels "a.b") "-" }}{{ end }}', '--'],
])('fills %j', (template, text) => {
  expect(messageFrom(template, facts)).toBe(text);
});

test.each([
  ['{{ .AppNam }}', /no field \.AppNam.*AppName/],
  ['a{{ if false }}{{ env "HOME" }}{{ end }}', /"env" is not supported/],
  ['{{ range .Images }}', /has no \{\{ end \}\}/],
  ['{{ $a = 1 }}', /\$a is not declared/],
  ['a{{ break }}', /outside a range/],
  ['{{ .AppName', /cannot be read/],
  ['{{ .Images }}', /only text and numbers/],
  ['{{ "" }}', /yields nothing/],
  [`${'{{ range $.Images }}'.repeat(19)}x${'{{ end }}'.repeat(19)}`, /too many steps|64 KiB/],
  [`{{$a := "%%%%"}}${'{{$a := print $a $a}}'.repeat(14)}${'{{$b := printf $a}}'.repeat(9)}x`, /too many steps/],
  [`{{$a := "aaaa"}}${'{{$a := print $a $a}}'.repeat(14)}{{print${' $a'.repeat(200)}}}`, /more than 8 MiB/],
])('refuses %j', (template, cause) => {
  expect(() => messageFrom(template, facts)).toThrow(cause);
});

test('makes a branch name of a digest', () => {
  expect(branchFrom('up{{ range .Images }}-{{ .NewTag }}{{ end }}', facts)).toBe(`up-2-sha256-${'a'.repeat(64)}`);
});
