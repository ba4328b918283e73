import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { messageFrom } from '../../src/adapters/writers/git/templates.ts';
import { formatDuration, parseDuration } from '../../src/base/duration.ts';
import { formatPath, parsePath } from '../../src/base/path.ts';
import { Refusal, tried } from '../../src/base/problem.ts';
import { parseGitUrl } from '../../src/clients/git/url.ts';
import { translate } from '../../src/compat/image-updater/translate.ts';
import { formatSelector, parseSelector, selects } from '../../src/model/api/selector.ts';
import { parseDocument, parseYaml, YamlFault } from '../../src/model/edit/document.ts';
import { parseReference, splitHost } from '../../src/model/image/reference.ts';
import { compilePattern } from '../../src/model/select/filter.ts';
import { compileGlob } from '../../src/model/select/glob.ts';
import { roughProgramSize } from '../../src/model/select/pattern-size.ts';
import { parseRange } from '../../src/model/select/range.ts';
import { substitute } from '../../src/render/environments/variables.ts';
import { parseRemoteBase } from '../../src/render/remote-base.ts';
import { annotatedApp } from '../support/image-updater.ts';

const seeded = { seed: 15, numRuns: 400 };
const facts = { subject: { namespace: 'shop', name: 'api' }, changes: [{ name: 'api', from: 'api:1', to: 'api:2' }] };
const words = (text: string) => [' ', '\n', '\0', 'é', '\ud800', ...text.split(' ')];

const annotated = (key: string) => (text: string) =>
  translate(annotatedApp({ 'image-list': 'web=shop/web', 'write-back-method': 'git', [key]: text }), [], {
    interval: '2m',
    commit: {},
  });
const annotationWords = words(
  'a web 1 = : , / @ [ * . > regexp: any helmvalues kustomization secret: pullsecret: git {{',
);

/** `longest` is the most that can reach the parser: a field of a resource, or all of its annotations. */
const parsers = [
  {
    what: 'an image reference',
    pieces: words('a A 1 . : / @ - _ [ ] sha256:'),
    parse: (text) => splitHost(text) && parseReference(text),
  },
  { what: 'a version range', pieces: words('1 0 . x * - + v < > = ~ ^ || , a'), parse: parseRange },
  {
    what: 'a glob',
    pieces: words('a * ? [ ] ^ - \\'),
    parse: (text) => compileGlob(text)('a'.repeat(128)),
    longest: 2 ** 18,
  },
  { what: 'a pattern', pieces: words('a ( ) [ ] {1000} {2,} | * \\ \\Q \\pL [:alpha:] (?i) ^'), parse: compilePattern },
  { what: 'a path', pieces: words('a . [ ] 0 99999999999999999999 " \' \\ __proto__'), parse: parsePath },
  { what: 'a duration', pieces: words('0 1 . ms s m h d - e'), parse: parseDuration },
  { what: 'a selector', pieces: words('a = == != ! , ( ) in notin / .'), parse: parseSelector, longest: 2 ** 18 },
  { what: 'a Git URL', pieces: words('https:// ssh:// a @ : / . ? [ ] % .git 1'), parse: parseGitUrl },
  {
    what: 'a remote base',
    pieces: words('https:// github.com a @ : / _git/ .git ?ref= .yaml'),
    parse: parseRemoteBase,
  },
  {
    what: 'a text with variables',
    pieces: words('$ { } ${a a :- ='),
    parse: (text) => substitute({ text }, { values: new Map([['a', '1']]), isPartial: false }),
    longest: 2 ** 17,
  },
  {
    what: 'a template',
    pieces: words('{{ }} {{- -}} {{end}} range if else $a := . .Images ( ) | " ` /* */ printf "%s" 1'),
    parse: (text) => messageFrom(text, facts),
  },
  ...['image-list', 'web.allow-tags', 'web.ignore-tags', 'web.pull-secret', 'write-back-target', 'git-branch'].map(
    (key) => ({
      what: `the annotation ${key}`,
      pieces: annotationWords,
      parse: annotated(key),
      longest: 2 ** 18,
    }),
  ),
];

/** Anything but a refusal is thrown, and fails the test. */
function expectResultOrRefusal(work: () => unknown) {
  const result = tried(work);
  if (!(result instanceof Refusal)) return;
  expect(result.problem.cause).toMatch(/\.$|…$|\?$/);
  expect(result.problem.cause.length).toBeLessThan(1000);
  expect(result.problem.fix).not.toBe('');
}

describe.each(parsers)('$what', ({ pieces, parse, longest = 2 ** 20 }) => {
  const textOf = (maxLength: number) => fc.string({ unit: fc.constantFrom(...pieces), maxLength });

  test('is read, or refused with a short cause and a fix', () => {
    fc.assert(
      fc.property(textOf(12), (text) => expectResultOrRefusal(() => parse(text))),
      seeded,
    );
  });

  // At this length, a parser that takes quadratic time does not end.
  test('is so too when a part of it is repeated to the greatest length', () => {
    const units = [...pieces, ...fc.sample(textOf(3), { ...seeded, numRuns: 8 })].filter(Boolean);
    const ends = fc.sample(fc.tuple(textOf(2), textOf(2)), { ...seeded, numRuns: units.length });
    for (const [at, unit] of units.entries()) {
      const [start, end] = ends[at];
      expectResultOrRefusal(() =>
        parse(`${start}a${`${at % 2 ? 'a' : ''}${unit}`.repeat(longest / (unit.length + 1))}${end}!`),
      );
    }
  });
});

test('a template that is well formed is filled, or refused for what it does', () => {
  const { block } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        '.',
        '$',
        '$a',
        '$.Images',
        '.Labels',
        '$.AppName',
        '"%s"',
        '"%99d%.9s"',
        '"length"',
        '-1',
        '0',
        'true',
      ),
      fc
        .tuple(
          fc.constantFrom(...'and or not eq lt len index slice print printf println'.split(' ')),
          fc.array(tie('value'), { maxLength: 3 }),
        )
        .map(([name, values]) => `(${name} ${values.join(' ')})`),
    ),
    block: fc.oneof(
      { maxDepth: 3 },
      fc.tuple(fc.constantFrom('', '$a :='), tie('value')).map(([declared, value]) => `{{${declared} ${value}}}`),
      fc
        .tuple(fc.constantFrom('if', 'with', 'range', 'range $i, $a :='), tie('value'), tie('block'), tie('block'))
        .map(([kind, value, body, otherwise]) => `{{${kind} ${value}}}${body}{{else}}${otherwise}{{end}}`),
    ),
  }));
  const property = fc.property(block, (text) =>
    expectResultOrRefusal(() => messageFrom(`{{$a := "x"}}x${text}`, facts)),
  );
  fc.assert(property, { ...seeded, numRuns: 1500 });
});

test('a pattern that stands for a million instructions is refused before it is compiled', () => {
  const huge = `(?:${'ab'.repeat(500)}){1000}`;
  expect(roughProgramSize(huge)).toBeGreaterThan(1e6);
  expect(() => compilePattern(huge)).toThrow('repeats too much');
});

test('a path comes back from its text', () => {
  const key = fc.string({ unit: fc.constantFrom(...'ab.[]\\"0 '), maxLength: 4 });
  const path = fc.array(fc.oneof(key, fc.nat(99)), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(path, (steps) => void expect(parsePath(formatPath(steps))).toEqual(steps)),
    seeded,
  );
});

test('a duration of less than an hour comes back from its text', () => {
  const property = fc.property(fc.nat(3599), (seconds) => {
    expect(parseDuration(formatDuration(1000 * seconds))).toBe(1000 * seconds);
  });
  fc.assert(property, seeded);
});

test('a selector selects the same after it has been printed and read', () => {
  const [key, value] = [fc.constantFrom('a', 'b.io/c'), fc.constantFrom('x', 'y', '')];
  const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
  const requirement = fc.record({ key, operator, values: fc.array(value, { minLength: 1, maxLength: 3 }) });
  const selector = fc.record({
    matchLabels: fc.dictionary(key, value),
    matchExpressions: fc.array(requirement, { minLength: 1, maxLength: 3 }),
  });
  const property = fc.property(selector, fc.dictionary(key, value), (given, labels) => {
    expect(selects(parseSelector(formatSelector(given)), labels)).toBe(selects(given, labels));
  });
  fc.assert(property, seeded);
});

test('a glob matches what the same regular expression does', () => {
  const asPattern = { a: 'a', b: 'b', '*': '.*', '?': '.', '[a-b]': '[a-b]', '[^a]': '[^a]', '\\*': '\\*' };
  const parts = fc.array(fc.constantFrom(...Object.keys(asPattern)), { maxLength: 5 });
  const property = fc.property(parts, fc.string({ unit: fc.constantFrom(...'abc*'), maxLength: 5 }), (glob, text) => {
    const pattern = new RegExp(`^${glob.map((part) => asPattern[part]).join('')}$`);
    expect(compileGlob(glob.join(''))(text)).toBe(pattern.test(text));
  });
  fc.assert(property, { ...seeded, numRuns: 2000 });
});

test('what the parser for edits reads, the one for values reads alike', () => {
  const pieces = [
    'a',
    ' ',
    '\n  b: ',
    '\nc: ',
    '\r\nd: ',
    '\n- ',
    '[',
    ']',
    '{e: ',
    '}',
    ', ',
    '"',
    "'",
    ' #',
    '|\n  ',
    '>-\n  ',
  ];
  const more = ['&x ', '*x', '{<<: *x}', '1.10', '0x1F', '017', 'null', 'true', '!own ', '2026-01-01', '\\'];
  let read = 0;
  const property = fc.property(fc.string({ unit: fc.constantFrom(...pieces, ...more), maxLength: 6 }), (rest) => {
    const text = `first: &x {f: 1}\nsecond: ${rest}\n`;
    let expected: unknown;
    try {
      expected = parseDocument(text).value;
    } catch (error) {
      expect(error).toBeInstanceOf(YamlFault);
      return expectResultOrRefusal(() => parseYaml(text, 'f.yaml'));
    }
    expect(parseYaml(text, 'f.yaml')).toEqual([expected]);
    read++;
  });
  fc.assert(property, { ...seeded, numRuns: 1000 });
  expect(read).toBeGreaterThan(250);
});
