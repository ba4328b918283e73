import { expect } from 'vitest';
import { sandbox, test, until } from '../support/cluster.ts';
import {
  automation,
  conditionOf,
  followed,
  imageKinds,
  installImageCrds,
  marker,
  request,
  startRealImageControllers,
  undeployedRepository,
} from '../support/flux/images.ts';
import { Site } from '../support/site.ts';

/** Holds `--compat flux` to Flux's own image controllers. */

const withFlux = test.skipIf(!process.env.LANDFALL_FLUX_IMAGES);

const messageTemplate = `Update {{ .AutomationObject }} in {{ .Values.env | upper }}

{{ range $file, $objects := .Changed.FileChanges }}{{ range $object, $changes := $objects }}{{ range $changes -}}
- {{ $file }} {{ $object.Kind }}/{{ $object.Name }}: {{ .OldValue }} -> {{ .NewValue }}
{{ end }}{{ end }}{{ end }}`;

const policies = {
  api: { digestReflectionPolicy: 'IfNotPresent' },
  nightly: { policy: { numerical: {} }, filterTags: { pattern: '^main-(?P<ts>[0-9]+)', extract: '$ts' } },
};

/** The automation comes last, so that its first commit has both policies. */
async function setUp(site, image: string, push, interval = '1h') {
  const { origin } = await undeployedRepository(site, {
    'apps/api.yaml': `apiVersion: v1\nkind: Pod\nmetadata:\n  name: api\nimage: old:1 ${marker(site, 'api')}\n`,
    'apps/x/values.yaml': `name: old ${marker(site, 'nightly:name')}\ntag: "1" ${marker(site, 'nightly:tag')}\n`,
    'other.yaml': `image: old:1 ${marker(site, 'api')}\n`,
  });
  for (const [name, policy] of Object.entries(policies)) {
    await site.create(...followed(name, image, policy, { interval }));
    await conditionOf(site, 'policy', name, 'Ready', 'Succeeded');
  }
  const commit = { messageTemplate, messageTemplateValues: { env: 'prod' } };
  await site.create(automation({ commit, push }, { interval, update: { path: './apps' } }));
  await conditionOf(site, 'automation', 'images', 'Ready', 'Succeeded');
  return origin;
}

/** All that must agree, less the times and the names that differ from site to site. */
async function outcome(site, origin) {
  const objects = (await Promise.all(Object.values(imageKinds).map((kind) => site.list(kind)))).flat();
  const statuses = objects.map(({ status }) => ({
    ...status,
    conditions: status.conditions.filter(({ type }) => type !== 'Verified'),
  }));
  const branches = origin.git('for-each-ref', '--format=%(refname)').trim().split('\n');
  const logs = branches.map(
    (ref) => `${ref}\n${origin.git('log', '-p', '--format=%an <%ae> %cn <%ce>%n%B', ref).replace(/^index .*\n/gm, '')}`,
  );
  const text = JSON.stringify({ statuses, logs })
    .replace(/20[0-9-]{8}T[0-9:.]+Z/g, 'TIME')
    .replace(
      /\b[0-9a-f]{40}\b/g,
      (id) => branches.filter((ref) => origin.git('rev-parse', ref).trim() === id).join() || 'EARLIER',
    );
  return JSON.parse(text.replace(new RegExp(`(?<!/)${site.namespace}`, 'g'), 'NAMESPACE'));
}

withFlux.for([{}, { branch: 'auto', refspec: 'refs/heads/auto:refs/heads/copy' }])(
  'makes the same commits and statuses as Flux, with push: %j',
  async (push, { site }) => {
    await installImageCrds(sandbox);
    const other = await Site.open(sandbox);
    site.onClose(() => other.close());
    const image = site.image('api');
    await Promise.all(
      ['1.0.0', '1.1.0', '2.0.0', 'main-9', 'main-10', 'a.sig'].map((tag) => site.push(`${image}:${tag}`, tag)),
    );
    await Promise.all([site.controller({ compat: ['flux'] }), startRealImageControllers(other)]);
    const sites = [site, other];
    const origins = await Promise.all(sites.map((one) => setUp(one, image, push)));
    const [ours, theirs] = await Promise.all(sites.map((one, at) => outcome(one, origins[at])));
    expect(ours).toEqual(theirs);

    const after = sites.map(async (one, at) => {
      await one.patch(imageKinds.policy, 'api', { spec: { policy: { semver: { range: '1.0.x' } } } });
      await until(
        'the way back',
        async () => (await one.get(imageKinds.automation, 'images')).status.observedPolicies.api.tag === '1.0.0',
      );
      await conditionOf(one, 'automation', 'images', 'Ready', 'Succeeded');
      return outcome(one, origins[at]);
    });
    expect(await after[0]).toEqual(await after[1]);
  },
);

withFlux('stands by while Flux writes, and takes over when it has stopped', async ({ site }) => {
  await installImageCrds(sandbox);
  const image = site.image('api');
  await Promise.all(['1.0.0', 'main-9'].map((tag) => site.push(`${image}:${tag}`, tag)));
  const stopFlux = await startRealImageControllers(site);
  const origin = await setUp(site, image, {}, '2s');
  const controller = await site.controller({ compat: ['flux'] });
  await controller.says('a recent write by');
  const managers = async () =>
    (await site.get(imageKinds.automation, 'images')).metadata.managedFields.map(({ manager }) => manager);
  expect(await managers()).not.toContain('landfall');

  stopFlux();
  await site.push(`${image}:1.1.0`, '1.1.0');
  await request(site, 'repository', 'api');
  await until('the commit', () => origin.read('apps/api.yaml').includes('1.1.0'), 180_000);
  expect(origin.log()).toHaveLength(3);
  await until('its status', async () => (await managers()).includes('landfall'));
});
