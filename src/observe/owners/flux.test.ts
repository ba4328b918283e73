import { expect, test } from 'vitest';
import { deployments } from '../../clients/kube/builtin.ts';
import { fluxClaim } from './flux.ts';

const path = ['spec', 'template', 'spec', 'containers', 0, 'image'];
const image = '/spec/template/spec/containers/0/image';
const ignoring = (target, paths = [image]) => ({ spec: { ignore: [{ paths, target }] } });
const correcting = (ignore = undefined, more = {}) => ({
  spec: { driftDetection: { mode: 'enabled', ignore }, ...more },
});
const opting = (key: string, value: string) => ({ annotations: { [key]: value } });
const createOnly = opting('kustomize.toolkit.fluxcd.io/ssa', 'IfNotPresent');
const inventory = (name: string) => ({
  status: { inventory: { entries: [{ id: `shop_${name}_apps_Deployment`, v: 'v1' }] } },
});
const reconciledAt = (time: string) => ({
  status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: time }] },
});
const [before, appliedAt, after] = ['01', '02', '03'].map((day) => `2026-01-${day}T00:00:00Z`);

async function outcome(tool: string, { spec = {}, status, annotations, managers = [], isGone = false }) {
  const labels = {
    tier: 'web',
    [`${tool}.toolkit.fluxcd.io/name`]: 'apps',
    [`${tool}.toolkit.fluxcd.io/namespace`]: 'flux',
  };
  const keys = Object.keys(annotations ?? {}).map((key) => [`f:${key}`, {}]);
  const fieldsV1 = { 'f:metadata': { 'f:annotations': Object.fromEntries(keys) } };
  const managedFields = managers.map((manager) => ({ manager, time: appliedAt, fieldsV1 }));
  const object = { metadata: { name: 'api', namespace: 'shop', labels, annotations, managedFields } };
  const deployer = isGone ? undefined : { metadata: {}, spec, status };
  const cluster = { api: { get: async ({ kind }) => (kind === 'Deployment' ? object : deployer) } };
  const fields = [{ path, managers: managers.map((manager) => ({ manager })) }];
  const claim = await fluxClaim({ cluster, resource: deployments, object, fields });
  return claim ? (claim.refuses ? 'refused' : 'warned') : 'free';
}

test.each([
  ['refused', 'applies it', inventory('api')],
  ['refused', 'cannot be read', { isGone: true }],
  ['free', 'no longer lists it', inventory('api-2')],
  ['warned', 'is suspended', { spec: { suspend: true } }],
  ['free', 'is told not to reconcile it', opting('kustomize.toolkit.fluxcd.io/reconcile', 'Disabled')],
  ['free', 'only creates it', { ...createOnly, managers: ['kustomize-controller'] }],
  ['refused', 'is told so on the live object alone', { ...createOnly, managers: ['kubectl-annotate'] }],
  ['refused', 'merges it', opting('kustomize.toolkit.fluxcd.io/ssa', 'Merge')],
  ['free', 'ignores the field everywhere', ignoring(undefined)],
  ['free', 'ignores whole objects', ignoring({ kind: 'Deployment' }, [''])],
  ['refused', "ignores another container's", ignoring(undefined, [image.replace('0', '1')])],
  [
    'free',
    'ignores by patterns',
    ignoring({ group: 'apps', version: 'v[0-9]', kind: '(Deployment|Job)', name: 'a.*', namespace: '.*op' }),
  ],
  ['refused', 'has a pattern that fits only a part of the name', ignoring({ name: 'ap' })],
  ['refused', 'ignores another namespace', ignoring({ namespace: 'other' })],
  ['refused', 'ignores another group', ignoring({ group: 'batch' })],
  ['refused', 'ignores another version', ignoring({ version: 'v2' })],
  ['refused', 'has a pattern that is malformed', ignoring({ name: '(' })],
  ['free', 'ignores by label', ignoring({ labelSelector: 'tier in (web, db)' })],
  ['refused', 'ignores another label', ignoring({ labelSelector: 'tier = db' })],
  [
    'free',
    'ignores by annotation',
    { ...ignoring({ annotationSelector: 'owner = shop' }), ...opting('owner', 'shop') },
  ],
  ['refused', 'ignores an annotation that it lacks', ignoring({ annotationSelector: 'owner' })],
  ['free', 'has left the field to another manager', { ...reconciledAt(after), managers: ['kubectl-set'] }],
  [
    'refused',
    'has not run since another manager took the field',
    { ...reconciledAt(before), managers: ['kubectl-set'] },
  ],
  ['refused', 'shares the field', { ...reconciledAt(after), managers: ['kustomize-controller', 'other'] }],
])('a live write is %s where a Kustomization %s', async (expected, _when, given) => {
  expect(await outcome('kustomize', given)).toBe(expected);
});

test.each([
  ['warned', 'leaves drift', {}],
  ['warned', 'only warns of drift', { spec: { driftDetection: { mode: 'warn' } } }],
  ['refused', 'corrects drift', correcting()],
  ['warned', 'corrects drift, and is suspended', correcting(undefined, { suspend: true })],
  ['warned', 'ignores the field', correcting([{ paths: ['/spec/template'], target: { name: 'api|web' } }])],
  ['refused', 'ignores the field of another kind', correcting([{ paths: [image], target: { kind: 'StatefulSet' } }])],
  [
    'warned',
    'is told to leave it',
    { ...correcting(), ...opting('helm.toolkit.fluxcd.io/driftDetection', 'disabled') },
  ],
])('a live write is %s where a HelmRelease %s', async (expected, _when, given) => {
  expect(await outcome('helm', given)).toBe(expected);
});
