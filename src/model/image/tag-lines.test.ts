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
  [
    'Java 21, for an update of Java 8',
    { image: 'a:8u462-b08-jre' },
    ['8u452-b09-jre', '21.0.7_6-jre'],
    ['21.0.7_6-jre'],
  ],
  ['another major version after a prefix', { image: 'a:jdk-21.0.9' }, ['jdk-17.0.1', 'jdk-21.0.1'], ['jdk-17.0.1']],
  ['a major version that is a year', { image: 'a:2022-CU15' }, ['2019-CU28', '2022-CU14'], ['2019-CU28']],
  ['nothing, among dates', { image: 'a:2025-02-01' }, ['2024-12-01', '2025-01-01'], []],
  ['a later minor version, for a patch', { image: 'a:3.9.19' }, ['3.9.18', '3.12.1'], ['3.12.1']],
  ['nothing, for a step back from both', { image: 'a:1.3.0' }, ['1.4.0', '1.5.0'], []],
  ['another version of the flavour', { image: 'a:0.8.0-pg16' }, ['0.7.0-pg15', '0.7.0-pg16'], ['0.7.0-pg15']],
  [
    'that too, where the files are ahead',
    { image: 'a:0.9-pg16', running: ['0.7-pg16'] },
    ['0.8-pg15', '0.8-pg16'],
    ['0.8-pg15'],
  ],
  ['no answer, for a tag of neither flavour', { image: 'a:8.3' }, ['8.2-fpm', '8.2-cli'], undefined],
])('leaves %s', (_what, request, inUse, left) => {
  expect(otherLines(request, inUse, 'inOneEnvironment')).toEqual(left);
});

test('among environments, one that lags moves, and one that is a major version ahead does not go back', () => {
  expect(otherLines({ image: 'a:2.1' }, ['1.9', '2.0', '3.0'], 'acrossEnvironments')).toEqual(['3.0']);
});
