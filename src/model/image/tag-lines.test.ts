import { expect, test } from 'vitest';
import { otherLines } from './tag-lines.ts';

test.each([
  ['another flavour', { image: 'a:8.3-fpm' }, ['8.2-fpm', '8.2-cli'], ['8.2-cli']],
  ['nothing, where one flavour is in use', { image: 'a:8.3-cli' }, ['8.1-fpm', '8.2-fpm'], []],
  ['a major version that is not the wanted one', { image: 'a:13.9' }, ['13.2', '15.4', 'latest'], ['15.4']],
  ['nothing, for a new major version', { image: 'a:16.0' }, ['13.2', '15.4'], []],
  ['all but the replaced tag', { image: 'a:2.1', replaces: 'a:1.9' }, ['1.9', '2.0'], ['2.0']],
  ['the same on a second run', { image: 'a:2.1', replaces: 'a:1.9' }, ['2.1', '2.0'], ['2.0']],
  [
    'a lone tag of another flavour than the replaced one',
    { image: 'a:8.3-fpm', replaces: 'a:8.2-fpm' },
    ['8.2-cli'],
    ['8.2-cli'],
  ],
  ['what a rollback did not move', { image: 'a:1.9', running: ['2.1'] }, ['2.1', '2.0'], ['2.0']],
  ['another line, where the files are ahead', { image: 'a:8.0', running: ['7.2'] }, ['6.2', '7.3'], ['6.2']],
  ['no answer, for a tag of neither flavour', { image: 'a:8.3' }, ['8.2-fpm', '8.2-cli'], undefined],
])('leaves %s', (_what, request, inUse, left) => {
  expect(otherLines(request, inUse, 'inOneEnvironment')).toEqual(left);
});

test('among environments, one that lags moves, and one that is a major version ahead does not go back', () => {
  expect(otherLines({ image: 'a:2.1' }, ['1.9', '2.0', '3.0'], 'acrossEnvironments')).toEqual(['3.0']);
});
