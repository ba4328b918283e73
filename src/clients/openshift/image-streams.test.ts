import { expect, test } from 'vitest';
import { digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { RecentReads } from '../../base/shared.ts';
import { parseReference } from '../../model/image/reference.ts';
import { admittedStream, asAdmitted, expandStreamName, streamOfRepository } from './image-streams.ts';

const registry = 'image-registry.openshift-image-registry.svc:5000';
const [pushed, earlier, imported] = [digest('a'), digest('b'), digest('c')];

function streamIn(namespace: string, local: boolean) {
  const dockerImageRepository = `${registry}/${namespace}/api`;
  const item = (image, from = dockerImageRepository) => ({ image, dockerImageReference: `${from}@${image}` });
  const tags = [
    { tag: 'dev', items: [item(pushed), item(earlier)] },
    ...['source', 'local'].map((tag) => ({ tag, items: [item(imported, 'quay.example.com/base/api')] })),
  ];
  return {
    spec: { lookupPolicy: { local }, tags: [{ name: 'local', referencePolicy: { type: 'Local' } }] },
    status: { dockerImageRepository, publicDockerImageRepository: `apps.example.com/${namespace}/api`, tags },
  };
}

/** Every namespace has a stream called api. */
function home({ actor = 'person', local = false } = {}) {
  const api = { recent: new RecentReads(), json: async () => ({ resources: [{ name: 'imagestreams' }] }) };
  const get = async (_resource, { namespace, name }) => (name === 'api' ? streamIn(namespace, local) : undefined);
  return { cluster: { api, read: { get } }, namespace: 'shop', actor };
}

test.each([
  ['api:dev', `${registry}/shop/api:dev`],
  ['team/api:dev', `${registry}/team/api:dev`],
  [`api:dev@${earlier}`, `${registry}/shop/api:dev@${earlier}`],
  ['api:source', `quay.example.com/base/api@${imported}`],
  ['api:local', `${registry}/shop/api:local`],
  [`api:dev@${digest('d')}`, undefined],
  ['web:dev', undefined],
  ['quay.io/shop/api:dev', undefined],
  ['quay.io/api:dev', undefined],
  ['docker.io/api:dev', undefined],
  ['localhost/api:dev', undefined],
  ['depot:5000/api:dev', undefined],
])('%s stands for %s', async (text, image) => {
  expect((await expandStreamName(home(), text))?.image).toBe(image);
});

test.each([
  [`${registry}/shop/api`, true],
  ['image-registry.openshift-image-registry.svc.cluster.local:5000/shop/api', true],
  ['apps.example.com/shop/api', true],
  ['quay.io/shop/api', false],
  ['docker.io/shop/api', false],
])("%s is a stream's repository: %s", async (name, is) => {
  expect((await streamOfRepository(home(), parseReference(name))) !== undefined).toBe(is);
});

test("the controller reads for a tenant only its own namespace's streams, and the shared ones", async () => {
  const names = ['api:dev', 'openshift/api:dev', 'team/api:dev'];
  const found = await Promise.all(names.map((name) => expandStreamName(home({ actor: 'controller' }), name)));
  expect(found.map(Boolean)).toEqual([true, true, false]);
});

const resolving = { annotations: { 'alpha.image.policy.openshift.io/resolve-names': '*' } };
const ownStream = `${registry}/shop/api:dev`;

test.each([
  { text: 'api:dev' },
  { text: 'api:dev', local: true, gives: ownStream },
  { text: 'team/api:dev', local: true },
  { text: 'api:dev', metadata: resolving, gives: ownStream },
  { text: 'team/api:dev', metadata: resolving, gives: ownStream },
  { text: 'quay.io/team/api:dev', metadata: resolving, gives: ownStream },
  { text: `${registry}/team/api:dev`, metadata: resolving, gives: ownStream },
  { text: 'quay.io/team/group/api:dev', metadata: resolving },
  { text: 'quay.io/team/web:dev', metadata: resolving },
  { text: `api:dev@${pushed}`, local: true, metadata: resolving },
])('admission takes $text for $gives, with a local policy: $local', async ({ text, local, metadata, gives }) => {
  expect((await admittedStream(home({ local }), text, { metadata }))?.image).toBe(gives);
});

test.each([
  { when: 'no pod has started', image: 'api:dev', pods: [], isStream: true },
  {
    when: 'its pods were given the stream',
    image: 'api:dev',
    pods: [pod('p', `${registry}/shop/api@${pushed}`)],
    isStream: true,
  },
  { when: 'a pod started from the name', image: 'api:dev', pods: [pod('p', 'api:dev')], isStream: false },
  { when: 'it is pinned', image: `api:dev@${pushed}`, pods: [], isStream: false },
  { when: 'it names a registry', image: 'quay.io/team/api:dev', pods: [], isStream: false },
])("a template's name is a stream's when $when: $isStream", async ({ image, pods, isStream }) => {
  const workload = workloadOf('api', image, pods);
  workload.template.metadata = resolving;
  const [text] = image.split('@');
  const at = { workload, slot: { name: 'app', role: 'container', image } };
  expect(await asAdmitted(home(), text, at)).toBe(isStream ? ownStream : text);
});
