import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rankTags } from './rank.ts';
import { rankTop } from './top.ts';

const number = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom('0', '1', '2', '3', '03', '10') },
  fc.constantFrom('120', '982', '2024', '65535', '70000', '20240131', '9007199254740993', '99999999999999999999'),
);
const suffix = fc.constantFrom('', '', '', '', '-alpine', '-alpine3.20', '-rc.1', '-r2', '.x');
const version = fc
  .tuple(fc.constantFrom('', '', 'v'), fc.array(number, { minLength: 1, maxLength: 4 }), suffix)
  .map(([prefix, numbers, end]) => prefix + numbers.join('.') + end);
const tag = fc.oneof({ weight: 12, arbitrary: version }, fc.constantFrom('latest', '2024-10-01', 'v2024-02-03-alpine'));
const selection = fc.record(
  {
    semver: fc.constantFrom(
      '*',
      '^1',
      '~2.1',
      '<3',
      '*-0',
      '>=1.0.0-0 <2',
      '!=10.x',
      '~0.0.0',
      '^0.2',
      '2.1.3',
      '~>1',
      '<=3',
      '1.70000.x',
      '99999999999999999999.x',
      '>=2024',
      '<=2.65535 || 20240131',
    ),
    flavour: fc.constantFrom('alpine*', 'none'),
    allowDowngrade: fc.boolean(),
  },
  { requiredKeys: [] },
);

test('the top of a ranking is the same whether or not the rest is read', () => {
  const listing = fc.uniqueArray(tag, { minLength: 30, maxLength: 90, size: 'max' });
  const property = fc.property(
    listing,
    selection,
    fc.option(tag, { nil: undefined, freq: 3 }),
    (tags, rules, running) => {
      const start = ({ candidates, older }) => [...candidates, 'then older', ...older.slice(0, 1)].slice(0, 2);
      expect(start(rankTop(tags, rules, running, 2))).toEqual(start(rankTags(tags, rules, running)));
    },
  );
  fc.assert(property, { seed: 4, numRuns: 120 });
});
