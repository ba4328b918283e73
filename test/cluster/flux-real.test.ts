import { expect } from 'vitest';
import { inFolder } from '../support/argocd/files.ts';
import { sandbox, test } from '../support/cluster.ts';
import { helmFleet } from '../support/flux/fleet.ts';
import { Flux } from '../support/flux/index.ts';
import { deployment, workload } from '../support/manifests.ts';
import { run } from '../support/progressive.ts';

/** The stand-in waits only for Deployments, and always names them. */
const peerTest = test.skipIf(!process.env.LANDFALL_FLUX || !sandbox.layout.realNodes);

const image = '{{ .Values.image.repository }}:{{ .Values.image.tag }}';
const os = '{{ if eq (toString .Values.image.tag) `1` }}linux{{ else }}none{{ end }}';
const noRoomAfterTheFirst = { nodeSelector: { 'kubernetes.io/os': os } };
const remediated = { timeout: '20s', remediation: { remediateLastFailure: true } };
const namingNothing = { upgrade: remediated, waitStrategy: { name: 'legacy' } };

async function start(site, spec, objects, secondImage = {}) {
  const repository = site.image('api');
  const [flux, , two] = await Promise.all([
    Flux.start(site),
    site.push(`${repository}:1`, 'one'),
    site.push(`${repository}:2`, 'two', secondImage),
  ]);
  const files = helmFleet(site, repository, spec);
  const templates = objects.map((one) => [`${one.metadata.name}.yaml`, JSON.stringify(one, null, 1)]);
  const { origin } = await flux.bootstrap({
    ...files,
    ...inFolder('charts/api/templates', Object.fromEntries(templates)),
  });
  await flux.condition('HelmRelease', 'api');
  return { origin, repository, two };
}

const database = (site) =>
  deployment('db', site.image('api:1'), { pod: noRoomAfterTheFirst, strategy: { type: 'Recreate' } });

peerTest('a StatefulSet whose new pod cannot be scheduled has no commit reverted', async ({ site }) => {
  const set = workload('StatefulSet', 'api', image, { pod: noRoomAfterTheFirst });
  const { origin, repository } = await start(site, { upgrade: { timeout: '20s' } }, [set]);
  const { phase } = await run(site, 'rollout', 'hr/api', `${repository}:2`, '--on-failure=rollback', '--timeout=60s');
  expect([phase, origin.log().length]).toEqual(['Failed', 2]);
});

peerTest.for([
  ['a healthy image stays in Git', 1, {}, 'Failed', 2],
  ['an image that never ran stays in Git', 0, {}, 'Failed', 2],
  ['an image that never gets Ready is reverted', 1, { script: 'exec sleep 9999' }, 'RolledBack', 3],
])('where Helm does not say what it waited for, %s', async ([, replicas, secondImage, expected, commits], { site }) => {
  const others = expected === 'Failed' ? [database(site)] : [];
  const objects = [deployment('api', image, { replicas }), ...others];
  const { origin, repository } = await start(site, namingNothing, objects, secondImage);
  const { phase, cause } = await run(
    site,
    'rollout',
    'deploy/api',
    `${repository}:2`,
    '--git',
    '--on-failure=rollback',
  );
  expect([phase, cause, origin.log().length]).toEqual([expected, expect.stringContaining('deadline'), commits]);
});

peerTest('a healthy image that fails probes as it starts and stops stays in Git', async ({ site }) => {
  const api = deployment('api', image, { strategy: { type: 'Recreate' }, pod: { terminationGracePeriodSeconds: 10 } });
  const script = "trap 'kill $p; sleep 5; exit 0' TERM; sleep 3; httpd -f -p 8080 & p=$!; wait";
  const { origin, repository } = await start(site, namingNothing, [api, database(site)], { script });
  const { phase } = await run(site, 'rollout', 'deploy/api', `${repository}:2`, '--git', '--on-failure=rollback');
  expect([phase, origin.log().length]).toEqual(['Failed', 2]);
});

peerTest("a wait for the image that Flux took back ends with Flux's cause, however it is named", async ({ site }) => {
  const objects = [deployment('api', image, { pod: noRoomAfterTheFirst })];
  const { repository, two } = await start(site, { upgrade: remediated }, objects);
  await run(site, 'rollout', 'hr/api', `${repository}:2`, '--no-pin');
  const KUBECONFIG = await site.account([
    { apiGroups: ['apps', 'helm.toolkit.fluxcd.io', 'batch'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: ['pods', 'events', 'serviceaccounts'], verbs: ['get', 'list', 'watch'] },
  ]);
  const wait = async (awaited, env = {}) => {
    const { code, json } = await site.start(['wait', 'deploy/api', awaited, '--timeout=6s', '-o', 'json'], { env })
      .done;
    expect(json.cause).toContain('Flux then rolled the release back');
    return code;
  };
  const [tag, digest] = [`${repository}:2`, `${repository}@${two.digest}`];
  expect([await wait(tag), await wait(two.pinned), await wait(digest), await wait(tag, { KUBECONFIG })]).toEqual([
    1, 1, 3, 3,
  ]);
});
