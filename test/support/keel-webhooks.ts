const at = (host: string, repository: string, tag: string) => ({ request: { host }, target: { repository, tag } });
const ghcr = (tag: string, ecosystem = 'CONTAINER') => ({
  package: {
    ecosystem,
    namespace: 'shop',
    name: 'api',
    package_version: { container_metadata: { tag: { name: tag } } },
  },
});
const harbor = (url: string, type = 'PUSH_ARTIFACT') => ({ type, event_data: { resources: [{ resource_url: url }] } });
const oldPackage = {
  repository: { full_name: 'shop/api' },
  registry_package: { name: 'api', package_type: 'CONTAINER', package_version: { version: '2' } },
};

/** The path and GitHub's event, the body, and what Keel makes of it: the images pushed, or 400. */
// biome-ignore format: a table
export const keelWebhooks: [string, unknown, string[] | 400][] = [
  ['native', { name: 'r.test/shop/api', tag: '2' }, ['r.test/shop/api:2']],
  ['native', { Name: 'nginx', Tag: '2' }, ['docker.io/library/nginx:2']],
  ['native', { name: 'no image', tag: '2' }, []],
  ['native', { name: 'r.test/shop/api' }, 400],
  ['native', { name: 'r.test/shop/api', tag: 2 }, 400],
  ['native', { tag: '2' }, 400],
  ['native', [], 400],
  ['dockerhub', { repository: { repo_name: 'shop/api' }, push_data: { tag: '2' } }, ['docker.io/shop/api:2']],
  ['dockerhub', { repository: { repo_name: 'shop/api' } }, 400],
  ['quay', { docker_url: 'quay.io/shop/api', updated_tags: ['2', '3'] }, ['quay.io/shop/api:2', 'quay.io/shop/api:3']],
  ['quay', { docker_url: 'quay.io/shop/api', updated_tags: [] }, 400],
  ['azure', at('shop.azurecr.io', 'api', '2'), ['shop.azurecr.io/api:2']],
  ['azure', { action: 'ping' }, 400],
  ['github package', ghcr('2'), ['ghcr.io/shop/api:2']],
  ['github package', ghcr(''), 400],
  ['github package', ghcr('2', 'npm'), 400],
  ['github registry_package', oldPackage, ['ghcr.io/shop/api:2']],
  ['github ping', { zen: 'Hello' }, []],
  ['harbor', harbor('r.test/shop/api:2'), ['r.test/shop/api:2']],
  ['harbor', harbor('r.test/shop/api:2', 'pushImage'), ['r.test/shop/api:2']],
  ['harbor', harbor('r.test/shop/api:2', 'DELETE_ARTIFACT'), []],
  ['harbor', harbor('no image'), 400],
  ['jfrog', { data: { image_name: 'shop/api', tag: '2' } }, ['docker.io/shop/api:2']],
  ['jfrog', { data: { tag: '2' } }, 400],
  ['registry', { events: [{ action: 'push', ...at('r.test:5000', 'api', '2') }] }, ['r.test:5000/api:2']],
  ['registry', { events: [{ action: 'pull', ...at('r.test', 'api', '2') }, { action: 'push', ...at('r.test', 'api', '') }] }, []],
  ['registry', { events: 'none' }, 400],
];
