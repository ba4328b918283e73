import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/lookups.ts';
import { specOf } from './rollout-spec.ts';

const [api, web] = ['registry.example.com/shop/api:2', 'registry.example.com/shop/web:2'];
const specFrom = async ([first, ...rest], flags) => (await specOf(first, rest, flags)).spec;

const fileWith = (spec) =>
  scratch().write('rollout.json', { kind: 'ImageRollout', spec: { images: [{ name: 'api', image: api }], ...spec } });

test('with -l every argument is an image', async () => {
  const { target, images } = await specFrom([api, web], { selector: 'app=shop,tier!=test', kind: 'deploy' });
  const matchExpressions = [{ key: 'tier', operator: 'NotIn', values: ['test'] }];
  expect(target).toEqual({ kind: 'deploy', selector: { matchLabels: { app: 'shop' }, matchExpressions } });
  expect(images.map(({ image }) => image)).toEqual([api, web]);
});

test("Jobs get valid names of their own, beside a file's", async () => {
  const long = 'migrate.the-orders-database-x-schema';
  const checks = [{ name: 'smoke', http: { url: 'http://api.shop/healthz' } }];
  const filename = fileWith({ target: { kind: 'Deployment', name: 'api' }, verify: { checks } });
  const flags = { filename, before: [`${long}-1`, `cj/${long}-2`, `${long}-1`], reversible: true, checkJob: ['smoke'] };
  const { before, verify } = await specFrom([], flags);
  expect(before).toEqual([
    { name: 'migrate-the-orders-database-x', job: { fromCronJob: `${long}-1` }, reversible: true },
    { name: 'migrate-the-orders-database-2', job: { fromCronJob: `${long}-2` }, reversible: true },
  ]);
  expect(verify.checks).toEqual([...checks, { name: 'smoke-2', job: { fromCronJob: 'smoke' } }]);
});

test.for([
  [[api], { selector: '' }, '-l is empty'],
  [[api], { selector: 'app=-shop' }, 'target.selector is not valid'],
  [['deploy/api', api], { selector: 'app=shop' }, 'deploy/api names an object'],
  [['deploy/api'], { kind: 'deploy' }, '--kind narrows a group'],
  [[], { selector: 'app=shop', kind: 'deploy,sts' }, '--kind takes one kind'],
  [[], { selector: 'app=shop', filename: 'rollout.yaml' }, 'The file names the target'],
  [['deploy/api'], { before: ['Migrate'] }, '--before takes the name of a CronJob'],
  [['deploy/api'], { reversible: true }, '--reversible is about'],
  [['deploy/api', api], { from: 'staging' }, 'does not go with an IMAGE'],
  [['deploy/api'], { from: 'staging', pin: false }, 'does not go with --no-pin'],
  [['deploy/api'], { from: 'staging', semver: '2.x' }, 'does not go with a flag that chooses a tag'],
  [['deploy/api'], { from: '' }, '--from takes a namespace'],
  [['deploy/api'], { fromContext: 'staging' }, '--from-context needs --from'],
])('%j with %j is refused', async ([args, flags, cause]) => {
  await expect(specFrom(args, flags)).rejects.toThrow(cause);
});

test.for([
  [{ kind: 'Deployment', name: 'api', selector: { matchLabels: { app: 'shop' } } }, 'target.name and target.selector'],
  [{ kind: 'Deployment' }, 'Neither target.name nor target.selector'],
  [{ name: 'api' }, 'target.name needs target.kind'],
  [{ apiVersion: 'apps/v1', selector: { matchLabels: { app: 'shop' } } }, 'target.apiVersion needs target.kind'],
  [{ selector: { matchLabels: {} } }, 'target.selector is empty'],
  [{ selector: { matchLabels: { app: 'shop,tier' } } }, '"shop,tier" is not the value of a label'],
  [{ selector: { matchExpressions: [{ key: 'app', operator: 'NotIn' }] } }, 'NotIn on app needs values'],
])('a file with the target %j is refused', async ([target, cause]) => {
  await expect(specFrom([], { filename: fileWith({ target }) })).rejects.toThrow(cause);
});
