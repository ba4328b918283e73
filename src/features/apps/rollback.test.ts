import { expect, test } from 'vitest';
import { crashing, digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { withRecoveryFix } from '../../rollout/rules/fixes.ts';
import { componentCommands, componentControls } from './controls.ts';
import { provenDigests, provenTemplatesOf, recordOf, templateToRestore } from './proven-templates.ts';

const [a, b, c] = ['a', 'b', 'c'].map(digest);
const entry = (app: string, args: string) => ({
  digests: { app },
  template: { spec: { containers: [{ name: 'app', args: [args] }], imagePullSecrets: [{ name: 'retired' }] } },
});
const stored = (...entries) => provenTemplatesOf({ metadata: { annotations: recordOf(entries, false) } });

test.each([
  { when: 'it was verified and is well', verified: a, proves: { app: a } },
  { when: 'another digest was verified', verified: b },
  { when: 'it was verified in another repository', verified: a, from: 'old' },
  { when: 'new settings crash it', verified: a, pods: [pod('p', 'app', { status: crashing })] },
  { when: 'new settings are still rolling out', verified: a, more: { unfinished: { weight: 'slow' } } },
  { when: 'it has no pods', verified: a, pods: [] },
])('a template proves $proves when $when', ({ verified, from = 'app', pods = [pod('p', 'app')], more, proves }) => {
  const images = [
    { name: 'app', written: { image: 'app', digest: a }, lastVerified: { image: from, digest: verified } },
  ];
  expect(provenDigests(workloadOf('shop', 'app', pods, more), images)).toEqual(proves);
});

test.each([
  { given: [entry(a, 'new'), entry(a, 'old'), entry(b, 'b')], kept: ['new', 'b'] },
  { given: [entry(c, 'c'), entry(b, 'b'), entry(a, 'a')], kept: ['c', 'b'] },
  { given: [entry(b, 'b'), entry(a, 'x'.repeat(200_000))], kept: ['b'] },
  { given: [{ digests: { app: a }, template: 7 }], kept: [] },
])('the record keeps $kept', ({ given, kept }) => {
  expect(stored(...given).map(({ template }) => template.spec.containers[0].args[0])).toEqual(kept);
});

test("images go back to the template that they ran in, with today's pull secrets", () => {
  const [proven, present] = [[entry(b, 'b'), entry(a, 'a')], { spec: { imagePullSecrets: [{ name: 'login' }] } }];
  expect(templateToRestore(proven, { app: a }, present).spec).toEqual({
    containers: [{ name: 'app', args: ['a'] }],
    imagePullSecrets: [{ name: 'login' }],
  });
  expect(templateToRestore(proven, { app: a, sidecar: c }, present)).toBeUndefined();
});

test.each([
  { spec: { image: 'app' }, component: 'main', undo: 'all' },
  { spec: { className: 'cache' }, component: 'worker', undo: 'one' },
  { spec: { className: 'cache' }, component: 'master', undo: undefined },
])('$component of an app with $spec is undone by $undo', ({ spec, component, undo }) => {
  const annotations = { 'landfall.dev/undo': 'all', 'landfall.dev/undo.worker': 'one' };
  expect(componentControls({ metadata: { annotations }, spec }, component).undo).toBe(undo);
});

test("the fix for a crash that is held is the component's undo", () => {
  const app = { metadata: { name: 'hot', namespace: 'shop' }, spec: { className: 'cache' } };
  const images = [{ name: 'app', written: { digest: b }, lastVerified: { image: `app@${a}`, digest: a } }];
  const state = { images, history: [], write: { writtenAt: 'now', changes: [{ name: 'app', from: 'a', to: 'b' }] } };
  const request = {
    namespace: 'shop',
    spec: {},
    owner: { kind: 'ManagedApp', name: 'hot' },
    commands: componentCommands(app, 'worker'),
  };
  const { fix } = withRecoveryFix({ reason: 'CrashLooping' }, state, request);
  expect(fix).toMatch(/^kubectl -n shop annotate .* landfall.dev\/undo.worker=/);
});
